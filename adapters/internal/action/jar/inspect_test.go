package jar

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/belfry/belfry/domain/problem"
)

const manifestName = "META-INF/MANIFEST.MF"

// zipOf takes names and contents in turn.
func zipOf(t *testing.T, entries ...string) []byte {
	t.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i := 0; i < len(entries); i += 2 {
		entry, err := w.Create(entries[i])
		if err == nil {
			_, err = io.WriteString(entry, entries[i+1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestInspect(t *testing.T) {
	t.Parallel()
	good := zipOf(t, manifestName, "Main-Class: A\n")
	var longNames []string
	for range maxDirectory/60_000 + 1 {
		longNames = append(longNames, strings.Repeat("n", 60_000)+"/", "")
	}
	for name, c := range map[string]struct {
		jar  []byte
		want Manifest
		code problem.Code
	}{
		"plain":          {jar: good, want: Manifest{MainClass: "A"}},
		"after a script": {jar: append([]byte("#!/bin/sh\n"), good...), want: Manifest{MainClass: "A"}},
		"folded, any case": {
			jar:  zipOf(t, "meta-inf/manifest.mf", "main-class: a.\r\n B\r\nLauncher-Agent-Class: C\r\n"),
			want: Manifest{MainClass: "a.B", LauncherAgentClass: "C"},
		},
		"signed and long": {
			jar: zipOf(t, manifestName, "Main-Class: A\n\n"+strings.Repeat("Name: x\n\n", maxManifest/8)), want: Manifest{MainClass: "A"},
		},
		"empty":         {code: problem.Invalid},
		"text":          {jar: []byte("not a jar at all, but long enough to be one"), code: problem.Invalid},
		"cut short":     {jar: good[:len(good)-9], code: problem.Invalid},
		"no manifest":   {jar: zipOf(t, "A.class", ""), code: problem.Invalid},
		"a library":     {jar: zipOf(t, manifestName, "Manifest-Version: 1.0\n\nName: x\nMain-Class: A\n"), code: problem.Invalid},
		"two manifests": {jar: zipOf(t, manifestName, "Main-Class: A\n", manifestName, "Main-Class: B\n"), code: problem.Invalid},
		"a bomb":        {jar: zipOf(t, manifestName, strings.Repeat("x", 4*maxManifest)), code: problem.TooLarge},
		"a huge index":  {jar: zipOf(t, longNames...), code: problem.TooLarge},
	} {
		got, err := Inspect(bytes.NewReader(c.jar), int64(len(c.jar)))
		if got != c.want || c.code == "" && err != nil || c.code != "" && !errors.Is(err, c.code) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
