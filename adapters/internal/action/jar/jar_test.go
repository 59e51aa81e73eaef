//go:build unix

package jar

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/internal/action/sandbox"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/domain/task"
)

func TestMain(m *testing.M) {
	sandbox.Supervise()
	goleak.VerifyTestMain(m)
}

// probeSource does what its first argument says. Any start of it leaves a mark.
const probeSource = `
import java.io.*; import java.net.*; import java.nio.file.*; import java.util.*;
import javax.net.ssl.*;
public class Probe {
  static { try { new File("initialised").createNewFile(); } catch (IOException e) { throw new UncheckedIOException(e); } }
  static class Lazy { static { System.out.println("lazy"); } static void use() {} }
  static class Unused { static { System.out.println("unused"); } }
  public static void main(String[] a) throws Exception {
    switch (a[0]) {
    case "show":
      System.out.println(Arrays.toString(a) + " " + System.in.read() + " " + new TreeSet<>(System.getenv().keySet()));
      System.err.println(System.getProperty("mine") + " " + System.getProperty("java.class.path") + " " + Thread.currentThread().getName());
      Lazy.use();
      throw new IllegalStateException("the end");
    case "held":
      System.out.print(java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments().toString().contains("belfry-hold"));
      return;
    case "read":
      for (int i = 1; i < a.length; i++)
        try { if (Files.readAllBytes(Paths.get(a[i])).length > 0) System.out.println(a[i]); } catch (IOException e) {}
      return;
    case "batch":
      Files.write(Files.createTempFile("a", "b"), new byte[1]);
      Files.write(Paths.get(System.getProperty("user.home"), "é"), new byte[1]);
      new ProcessBuilder("sh", "-c", "ls é >/dev/null && echo child").inheritIO().start().waitFor();
      Files.readAllBytes(Paths.get("/etc/resolv.conf"));
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init((java.security.KeyStore) null);
      System.out.println(((X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers().length > 0);
      new Socket("localhost", Integer.parseInt(a[1])).close();
      return;
    case "hang":
      Socket lifeline = new Socket("localhost", Integer.parseInt(a[1]));
      lifeline.getInputStream().read();
    }
  }
}`

type fixture struct {
	testing.TB
	*Runner
	base  string
	blobs sync.Map
}

func setUp(t testing.TB) *fixture {
	t.Helper()
	f := &fixture{TB: t, base: t.TempDir()}
	data := filepath.Join(f.base, "data")
	box, err := sandbox.New(sandbox.Config{DataDir: data, WorkDir: filepath.Join(data, "work"), Paths: []string{f.base + ":rw"}})
	if err != nil {
		// Landlock alone refuses to grant the data folder's parent.
		box, err = sandbox.New(sandbox.Config{DataDir: data, WorkDir: filepath.Join(data, "work")})
	}
	f.must(err)
	f.Runner, err = New(Config{
		Java: jartest.RequireJDK(t), Sandbox: box, CacheDir: filepath.Join(data, "jars"), MaxHeld: 2,
		Fetch: func(_ context.Context, digest string, w io.Writer) error {
			blob, _ := f.blobs.Load(digest)
			_, err := w.Write(blob.([]byte))
			return err
		},
	})
	f.must(err)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func digestOf(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }

func (f *fixture) job(blob []byte, args ...string) *action.Job {
	f.blobs.Store(digestOf(blob), blob)
	return &action.Job{
		TaskID: "task", RunID: "run", Attempt: 1, ScheduledAt: time.Now(), Admin: true,
		JarDigest: digestOf(blob), Action: task.Action{Jar: &task.JarAction{Args: args}},
	}
}

func (f *fixture) probe(args ...string) *action.Job {
	return f.job(jartest.Build(f, "Probe", probeSource), args...)
}

func (f *fixture) run(job *action.Job) (action.Result, string) {
	var output strings.Builder
	job.Output = &output
	return f.Run(f.Context(), job), output.String()
}

func (f *fixture) listen() (listener net.Listener, port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	f.Cleanup(func() { _ = listener.Close() })
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return listener, port
}

func TestABatchJarHasWhatItNeeds(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	_, port := f.listen()
	if result, output := f.run(f.probe("batch", port)); result.Outcome != action.Succeeded || output != "child\ntrue\n" {
		t.Errorf("got %+v and %q", result, output)
	}
}

func TestAJarReadsNothingOfTheServersOrOthers(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	if !f.box.Isolated() {
		t.Skip(f.box.Describe())
	}
	other, err := f.cache.acquire(t.Context(), f.job([]byte("another user's jar")).JarDigest)
	f.must(err)
	token := filepath.Join(f.base, "data", "admin.token")
	f.must(os.WriteFile(token, []byte("token"), 0o644))
	result, readable := f.run(f.probe("read", token, other.path, fmt.Sprintf("/proc/%d/environ", os.Getpid()),
		"/proc/1/environ", "/etc/hosts"))
	if result.Outcome != action.Succeeded || readable != "/etc/hosts\n" {
		t.Errorf("got %+v, and could read %q", result, readable)
	}
}

func TestAJarIsEnded(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]action.Outcome{"timeout": action.TimedOut, "cancel": action.Stopped, "lease": action.Stopped} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t)
			listener, port := f.listen()
			job := f.probe("hang", port)
			if name == "timeout" {
				job.Timeout = 4 * time.Second
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan action.Result, 1)
			go func() {
				done <- f.Run(ctx, job)
				_ = listener.Close()
			}()
			lifeline, err := listener.Accept()
			f.must(err)
			defer func() { _ = lifeline.Close() }()
			switch name {
			case "cancel":
				cancel()
			case "lease":
				f.box.Renew(0)
			}
			if result := <-done; result.Outcome != want {
				t.Errorf("got %+v", result)
			}
			f.must(lifeline.SetDeadline(time.Now().Add(10 * time.Second)))
			_, err = io.ReadAll(lifeline)
			f.must(err)
		})
	}
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("this needs root on Linux")
	}
	t.Parallel()
	home := homeOf(jartest.RequireJDK(t))
	if !strings.HasPrefix(home, "/usr/") && !strings.HasPrefix(home, "/opt/") {
		t.Skip("another user may be unable to reach the JDK in " + home)
	}
	cmd := exec.Command("/proc/self/exe", "-test.run", "TestABatchJar|TestAJarReads|TestAHeldJVMBehaves")
	cmd.Dir, cmd.Env = "/", []string{"JAVA_HOME=" + home}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
