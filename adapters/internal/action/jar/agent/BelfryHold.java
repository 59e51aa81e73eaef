import java.io.BufferedReader;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;

/**
 * Holds a JVM just before its main class is initialised, until a byte arrives on
 * standard input. Meanwhile it loads and verifies the classes named in a file,
 * which runs none of their code.
 *
 * <p>BelfryHold.class is committed so that Belfry builds with Go alone. After an
 * edit, run go generate in the folder above.
 */
public final class BelfryHold {
    private BelfryHold() {}

    public static void premain(String classList) throws IOException {
        File list = new File(classList);
        if (!list.exists()) {
            return; // The job has started another JVM with its own options.
        }
        // System.in would buffer, and the job may yet replace it.
        FileInputStream gate = new FileInputStream(FileDescriptor.in);
        try (BufferedReader names = new BufferedReader(new InputStreamReader(new FileInputStream(list), "UTF-8"))) {
            // An early release ends the preloading, so it never delays the job.
            for (String name; gate.available() == 0 && (name = names.readLine()) != null; ) {
                preload(name);
            }
        }
        list.delete();
        if (gate.read() < 0) {
            Runtime.getRuntime().halt(0);
        }
    }

    private static void preload(String name) {
        try {
            // Reflection links a class, and linking verifies it, which is most of the cost.
            Class.forName(name, false, ClassLoader.getSystemClassLoader()).getConstructors();
        } catch (ClassNotFoundException | LinkageError | RuntimeException e) {
            // If the job needs this class, it meets the same error itself.
        }
    }
}
