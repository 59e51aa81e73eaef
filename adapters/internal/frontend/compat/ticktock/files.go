package ticktock

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/compat"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

const (
	// formSlack is room for all of a form but its jar.
	formSlack = 1 << 20
	// maxNameText is more than any name that is accepted, so a cut one is still refused.
	maxNameText = 1024
)

type tickTockFile struct {
	FileID     string `json:"fileId" format:"uuid"`
	FileName   string `json:"fileName"`
	UploadDate string `json:"uploadDate"`
}

func (h handlers) showFile(j *api.Jar) tickTockFile {
	return tickTockFile{j.ID, fileName(j.Name), javaDate(j.UploadedAt, h.zone)}
}

// form is an upload's parts, which come in any order.
type form struct {
	jar                       *service.Upload
	named, firstText, ownName string
}

func (h handlers) upload(c *compat.Call) error {
	if c.Request.ContentLength > api.MaxJarSize+formSlack {
		return service.JarTooLarge()
	}
	rest.AllowUpload(c.Response)
	c.Request.Body = http.MaxBytesReader(c.Response, c.Request.Body, api.MaxJarSize+formSlack)
	var f form
	err := h.readForm(c, &f)
	if f.jar != nil {
		defer f.jar.Close()
	}
	name := jarName(cmp.Or(f.named, f.firstText, f.ownName))
	switch {
	case errors.Is(err, problem.Invalid):
		return badRequest(c, newFault(codeNotJar, "file", problem.From(err).Message))
	case err != nil:
		return err
	case f.jar == nil:
		return badRequest(c, newFault(codeNoFilePart, "file", "send multipart/form-data with the jar in a part named file"))
	case task.CheckName("name", name) != nil:
		return badRequest(c, newFault(codeFileName, "fileName",
			"a file needs a name of up to 128 characters, in which each byte but a letter, a digit and ._- counts as three"))
	}
	jar, _, err := h.svc.SaveJar(c, c.Caller, name, f.jar, true)
	if errors.Is(err, problem.NameTaken) {
		return badRequest(c, newFault(codeFileName, "fileName", "a file with this name exists already"))
	} else if err != nil {
		return err
	}
	return c.Text("File uploaded successfully => " + link(c, "/file/"+jar.ID))
}

func (h handlers) readForm(c *compat.Call, f *form) error {
	parts, err := c.Request.MultipartReader()
	if err != nil {
		return nil // what is not a form has no part named file
	}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { // a wrapped EOF is a form that broke off
			return nil
		} else if err != nil {
			return problem.New(problem.Malformed, "the multipart form is broken or incomplete")
		}
		if err := h.readPart(c, f, part); err != nil {
			return err
		}
	}
}

func (h handlers) readPart(c *compat.Call, f *form, part *multipart.Part) (err error) {
	switch own := part.FileName(); {
	case part.FormName() == "file" && f.jar == nil:
		f.ownName = own
		if strings.EqualFold(path.Ext(own), ".jar") {
			f.ownName = own[:len(own)-len(".jar")]
		}
		f.jar, err = h.svc.ReceiveJar(c.Caller, part)
	case own == "":
		text, _ := io.ReadAll(io.LimitReader(part, maxNameText)) // NextPart meets the same error
		f.firstText = cmp.Or(f.firstText, string(text))
		if part.FormName() == "name" {
			f.named = cmp.Or(f.named, string(text))
		}
	}
	return err
}

// jars returns the jars that the caller may see, oldest first.
func (h handlers) jars(c *compat.Call) (all []api.Jar, err error) {
	for p := (service.Paging{Limit: api.MaxPageSize}); ; {
		page, err := h.svc.Jars(c.Caller, p)
		all, p.Cursor = append(all, page.Items...), page.Next
		if err != nil || page.Next == "" {
			slices.SortStableFunc(all, func(a, b api.Jar) int { return a.CreatedAt.Compare(b.CreatedAt) })
			return all, err
		}
	}
}

// jarInPath returns nil if there is none.
func (h handlers) jarInPath(c *compat.Call) (*api.Jar, error) {
	all, err := h.jars(c)
	if i := slices.IndexFunc(all, func(j api.Jar) bool { return strings.EqualFold(j.ID, c.Request.PathValue("id")) }); i >= 0 {
		return &all[i], err
	}
	return nil, err
}

func (h handlers) listFiles(c *compat.Call) error {
	all, err := h.jars(c)
	if err != nil {
		return err
	}
	return list(c, slices.Values(all), h.showFile)
}

func (h handlers) getFile(c *compat.Call) error {
	switch jar, err := h.jarInPath(c); {
	case err != nil:
		return err
	case jar == nil:
		return badRequest(c, newFault(codeNoFile, "fileId", "there is no file with this id"))
	default:
		return compat.Answer(c, h.showFile(jar))
	}
}

func (h handlers) deleteFile(c *compat.Call) error {
	jar, err := h.jarInPath(c)
	if jar != nil {
		c.Caller.Owner = jar.Owner
		err = h.svc.DeleteJar(c, c.Caller, jar.Name, true)
	}
	if errors.Is(err, problem.NotFound) || err == nil && jar == nil {
		return badRequest(c, unknownID("file"))
	} else if err == nil {
		c.Response.WriteHeader(http.StatusNoContent)
	}
	return err
}
