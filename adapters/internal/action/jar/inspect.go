package jar

import (
	"archive/zip"
	"errors"
	"io"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

const (
	// maxDirectory bounds what is read of a jar's index, and so the memory that
	// the index takes. It allows some 250,000 entries.
	maxDirectory = 32 << 20
	// maxManifest bounds the main section. A signed jar's later sections are never read.
	maxManifest = 1 << 20
)

var errTooMuch = errors.New("read limit reached")

// Manifest is what matters of a jar's META-INF/MANIFEST.MF.
type Manifest struct {
	MainClass          string
	ClassPath          string
	LauncherAgentClass string
	SplashScreenImage  string
}

// Inspect reads the manifest of a runnable jar. It refuses anything else with a *problem.Error.
func Inspect(r io.ReaderAt, size int64) (Manifest, error) {
	archive, err := openArchive(r, size)
	if err != nil {
		return Manifest{}, err
	}
	return readManifest(archive)
}

// meteredReader fails once more than left bytes have been asked of it.
type meteredReader struct {
	from io.ReaderAt
	left int64
	// failure is the source's own error, which is no fault of the jar.
	failure error
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	m.left -= int64(len(p))
	if m.left < 0 {
		return 0, errTooMuch
	}
	if offset < 0 {
		return 0, zip.ErrFormat
	}
	n, err := m.from.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		m.failure = err
	}
	return n, err
}

func openArchive(r io.ReaderAt, size int64) (*zip.Reader, error) {
	metered := &meteredReader{from: r, left: maxDirectory}
	archive, err := zip.NewReader(metered, size)
	switch {
	case metered.failure != nil:
		return nil, metered.failure
	case errors.Is(err, errTooMuch):
		return nil, problem.New(problem.TooLarge, "the jar's index of entries exceeds %d MiB", maxDirectory>>20).
			Try("pack resources into fewer files")
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, problem.New(problem.Invalid, "this is not a jar: it is no zip file, or is cut short").
			Try("upload the bytes of the .jar file itself, not a form")
	}
	metered.left = 2 * maxManifest
	return archive, nil
}

func readManifest(archive *zip.Reader) (Manifest, error) {
	var text []byte
	for _, file := range archive.File {
		if !strings.EqualFold(file.Name, "META-INF/MANIFEST.MF") {
			continue
		}
		// The JVM's launcher and its class loader would each take a different one.
		if text != nil {
			return Manifest{}, problem.New(problem.Invalid, "the jar has two manifests").Try("build it again with one")
		}
		content, err := file.Open()
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(content, maxManifest))
			_ = content.Close()
		}
		if err != nil {
			return Manifest{}, problem.New(problem.Invalid, "the jar's manifest is damaged: %v", err).Try("build the jar again")
		}
	}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	main, _, ended := strings.Cut("\n"+lines, "\n\n")
	if !ended && len(text) == maxManifest {
		return Manifest{}, problem.New(problem.TooLarge, "the main section of the jar's manifest exceeds %d MiB", maxManifest>>20)
	}
	m := parseAttributes(main)
	if m.MainClass == "" {
		return Manifest{}, problem.New(problem.Invalid, "the jar's manifest has no Main-Class, so java -jar cannot run it").
			Try("build it with one, as jar --create --main-class does")
	}
	return m, nil
}

func parseAttributes(section string) Manifest {
	var m Manifest
	// A line that begins with a space continues the one before.
	for line := range strings.Lines(strings.ReplaceAll(section, "\n ", "")) {
		name, value, _ := strings.Cut(line, ": ")
		value = strings.TrimSpace(value)
		switch strings.ToLower(name) {
		case "main-class":
			m.MainClass = value
		case "class-path":
			m.ClassPath = value
		case "launcher-agent-class":
			m.LauncherAgentClass = value
		case "splashscreen-image":
			m.SplashScreenImage = value
		}
	}
	return m
}
