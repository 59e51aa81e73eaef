/** The example job: it greets, and says which run it is. */
public class Hello {
    public static void main(String[] args) {
        String who = args.length > 0 ? args[0] : "world";
        System.out.println("Hello, " + who + ". This is the run due at " + System.getenv("BELFRY_SCHEDULED_AT") + ".");
    }
}
