package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
)

type jarCommands struct {
	List   jarList   `cmd:"" aliases:"ls" help:"List jars."`
	Show   jarShow   `cmd:"" aliases:"get" help:"List a jar's versions."`
	Upload jarUpload `cmd:"" aliases:"put" help:"Upload a jar, or a new version of one."`
	Delete jarDelete `cmd:"" aliases:"rm" help:"Delete jars that no unfinished task needs."`
}

type jarUpload struct {
	File string `arg:"" help:"A runnable jar."`
	Name string `placeholder:"NAME" help:"What tasks call it. The file's name by default."`
	remote
}

func (*jarUpload) Help() string {
	return help("Tasks that pin no digest run the new version from their next run on.",
		"belfry jar upload target/report-1.4.jar --name report")
}

func (c *jarUpload) Run(ctx context.Context, server *client.Client) error {
	jar, err := upload(ctx, server, c.File, cmp.Or(c.Name, taskfile.NameAfter(c.File)))
	if err != nil {
		return err
	}
	return c.show(jar, func() { sayUploaded(jar) })
}

func upload(ctx context.Context, server *client.Client, file, name string) (jar api.Jar, err error) {
	f, err := os.Open(file)
	if err != nil {
		return jar, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return jar, err
	} else if !info.Mode().IsRegular() {
		return jar, fmt.Errorf("%s is not a file", file)
	}
	p := startProgress("Uploading "+info.Name(), info.Size(), inBytes)
	defer p.stop()
	if jar, err = server.PutJar(ctx, name, tracked{f, p}); err != nil {
		return jar, fmt.Errorf("upload %s: %w", file, err)
	}
	return jar, nil
}

func sayUploaded(jar api.Jar) {
	say("Uploaded the jar %s (%s, %s).", jar.Name, inBytes(jar.Size), shortDigest(jar.Digest))
}

func shortDigest(digest string) string { return fmt.Sprintf("%.19s", digest) }

type jarList struct{ remote }

func (*jarList) Help() string { return help("", "belfry jar list") }

func (c *jarList) Run(ctx context.Context, server *client.Client) error {
	return listing[api.Jar]{
		columns: "JAR,SIZE,MAIN CLASS,DIGEST,UPLOADED,OWNER", empty: "No jars yet. Add one with 'belfry jar upload' or 'belfry schedule'.",
		row: func(j api.Jar) []string {
			return []string{j.Name, inBytes(j.Size), j.MainClass, shortDigest(j.Digest), when(j.UploadedAt), j.Owner}
		},
	}.print(c.printer, server.Jars(ctx))
}

type jarShow struct {
	Name string `arg:"" name:"jar" help:"The jar's name."`
	remote
}

func (*jarShow) Help() string { return help("", "belfry jar show report") }

func (c *jarShow) Run(ctx context.Context, server *client.Client) error {
	jar, err := server.Jar(ctx, c.Name)
	if err != nil {
		return err
	}
	return c.show(jar, func() {
		listing[api.JarVersion]{columns: "UPLOADED,SIZE,MAIN CLASS,DIGEST", row: func(v api.JarVersion) []string {
			return []string{when(v.UploadedAt), inBytes(v.Size), v.MainClass, v.Digest}
		}}.table(jar.Versions)
	})
}

type jarDelete struct {
	Names []string `arg:"" name:"jar" help:"Their names."`
	remote
}

func (*jarDelete) Help() string { return help("", "belfry jar delete report") }

func (c *jarDelete) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.Names, server.DeleteJar, "Deleted the jar %s.")
}
