//go:build unix

package jar

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/server/jartest"
)

// timedSource prints a byte as main begins, and then calls the real main.
const timedSource = `public class Timed {
  public static void main(String[] a) throws Exception {
    System.out.write('.'); System.out.flush();
    Class.forName(System.getProperty("main")).getMethod("main", String[].class).invoke(null, (Object) a);
  }
}`

// withTimedMain is the jar at path, entered through Timed.
func withTimedMain(f *fixture, path string) []byte {
	library, err := os.ReadFile(path)
	if err != nil {
		f.Skipf("this needs Debian's librhino-java and libsaxonhe-java: %v", err)
	}
	var merged bytes.Buffer
	w, seen := zip.NewWriter(&merged), map[string]bool{}
	for _, blob := range [][]byte{jartest.Build(f, "Timed", timedSource), library} {
		archive, err := zip.NewReader(bytes.NewReader(blob), int64(len(blob)))
		f.must(err)
		for _, file := range archive.File {
			if !seen[file.Name] {
				seen[file.Name] = true
				f.must(w.Copy(file))
			}
		}
	}
	f.must(w.Close())
	return merged.Bytes()
}

// firstWrite notes when output began.
type firstWrite struct{ at time.Time }

func (w *firstWrite) Write(p []byte) (int, error) {
	if w.at.IsZero() {
		w.at = time.Now()
	}
	return len(p), nil
}

// BenchmarkStart gives median times to main and to exit, for a bare java -jar
// and for a sandboxed run, cold and held. Run it with -benchtime 9x.
func BenchmarkStart(b *testing.B) {
	for _, program := range []struct {
		name, jar, main string
		args            []string
	}{
		{"rhino", "js.jar", "org.mozilla.javascript.tools.shell.Main", []string{"-e", "print(JSON.stringify([1,2,3].map(x => x*2)))"}},
		{"saxon", "Saxon-HE.jar", "net.sf.saxon.Query", []string{"-qs:<sum>{sum(1 to 1000)}</sum>"}},
	} {
		for _, how := range []string{"bare", "cold", "held"} {
			b.Run(program.name+"/"+how, func(b *testing.B) {
				f := setUp(b)
				blob, path := withTimedMain(f, "/usr/share/java/"+program.jar), filepath.Join(f.base, "timed.jar")
				f.must(os.WriteFile(path, blob, 0o600))
				var toMain, toExit []time.Duration
				for b.Loop() {
					var output firstWrite
					job := f.job(blob, program.args...)
					job.Output, job.Action.Jar.JVMArgs = &output, []string{"-Dmain=" + program.main}
					if how == "held" {
						f.ready(job)
					}
					start := time.Now()
					if how == "bare" {
						cmd := exec.Command(f.java, slices.Concat(job.Action.Jar.JVMArgs, []string{"-jar", path}, program.args)...)
						cmd.Stdout = &output
						f.must(cmd.Run())
					} else if result := f.Run(b.Context(), job); result.Outcome != action.Succeeded {
						b.Fatal(result.Reason)
					}
					toMain, toExit = append(toMain, output.at.Sub(start)), append(toExit, time.Since(start))
				}
				for unit, times := range map[string][]time.Duration{"ms-to-main": toMain, "ms-to-exit": toExit} {
					slices.Sort(times)
					b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
