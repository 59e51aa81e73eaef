package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/action/jar"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/blobs"
)

// maxUploads bounds the disk that uploads take while they are checked.
const maxUploads = 16

func (c *Caller) showJar(j *ledger.Jar, version uint32) api.Jar {
	v := api.Jar{ID: j.ID, Name: j.Name, Owner: c.state.OwnerName(j.Owner), Version: version, CreatedAt: j.Created.Time()}
	for _, u := range slices.Backward(j.Versions) {
		v.Versions = append(v.Versions, api.JarVersion{Digest: u.Digest, Size: u.Size, MainClass: u.MainClass, UploadedAt: u.Uploaded.Time()})
		v.JarVersion = v.Versions[0]
	}
	return v
}

func (c *Caller) jarOwner() (account.ID, error) {
	owner, err := c.owner()
	return owner, cmp.Or(c.User.Authorize("changing a jar", account.Operate, owner), err)
}

// Upload is a jar that has been received and checked, but not yet stored.
type Upload struct {
	file    *os.File
	version ledger.JarVersion
	release func()
}

// Close drops the upload's temporary file.
func (u *Upload) Close() {
	_ = u.file.Close()
	_ = os.Remove(u.file.Name()) // the folder is emptied at each start
	u.release()
}

// JarTooLarge is the refusal of a jar past the limit.
func JarTooLarge() error { return problem.New(problem.TooLarge, "a jar may have 512 MiB") }

// ReceiveJar streams a jar to a temporary file and checks it. The caller closes the upload.
func (s *Service) ReceiveJar(c *Caller, r io.Reader) (*Upload, error) {
	_, err := c.jarOwner()
	if err = cmp.Or(err, s.cfg.Space()); err != nil {
		return nil, err
	}
	select {
	case s.uploads <- struct{}{}:
	default:
		return nil, problem.New(problem.Unavailable, "%d jars are being uploaded already", maxUploads).Try("try again in a moment")
	}
	u := &Upload{release: func() { <-s.uploads }}
	if u.file, err = os.CreateTemp(s.cfg.TempDir, "upload-"); err != nil {
		u.release()
		return nil, err
	}
	if err := s.receive(u, r); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

func (s *Service) receive(u *Upload, r io.Reader) error {
	const step = 8 << 20
	sum := sha256.New()
	for {
		n, err := io.CopyN(io.MultiWriter(u.file, sum), r, step)
		u.version.Size += n
		if u.version.Size > api.MaxJarSize {
			return JarTooLarge()
		}
		if full := s.cfg.Space(); full != nil {
			return full
		}
		if errors.Is(err, io.EOF) {
			break
		} else if _, ours := errors.AsType[*os.PathError](err); ours {
			return err
		} else if err != nil {
			return problem.New(problem.Malformed, "the upload broke off after %d bytes", u.version.Size)
		}
	}
	manifest, err := jar.Inspect(u.file, u.version.Size)
	u.version.Digest, u.version.MainClass = fmt.Sprintf("sha256:%x", sum.Sum(nil)), manifest.MainClass
	return err
}

// SaveJar stores an upload as the newest version under a name. With onlyNew it refuses a name that is taken.
func (s *Service) SaveJar(ctx context.Context, c *Caller, name string, u *Upload, onlyNew bool) (v api.Jar, created bool, err error) {
	owner, err := c.jarOwner()
	if err = cmp.Or(err, task.CheckName("name", name)); err != nil {
		return v, false, err
	}
	release, err := s.cfg.Keeper.HoldJars(ctx)
	if err != nil {
		return v, false, err
	}
	defer release()
	// The upload took a while, in which a jar with the same bytes may have been deleted and swept.
	state, err := s.cfg.Node.Current(ctx)
	if err == nil {
		err = c.renew(state)
	}
	if err != nil {
		return v, false, err
	}
	o, err := s.write(ctx, c, receipt(s, c, "jar.put "+name, u.version.Digest), func() (ledger.Command, error) {
		cmd := &ledger.SaveJar{Owner: owner, Name: name, Version: u.version, New: onlyNew}
		for j := range c.state.Jars(0) {
			if !j.Retired && j.Newest().Digest == u.version.Digest {
				return cmd, nil // the bytes are stored, and a run may be reading them
			}
		}
		return cmd, blobs.Store{Broker: s.cfg.Log.Broker}.PutJar(ctx, u.version.Digest, io.NewSectionReader(u.file, 0, u.version.Size))
	})
	if err != nil {
		return v, false, err
	}
	if o.Event != nil {
		return c.showJar(o.Event.Jar, o.Version), o.Created, nil
	}
	v, err = s.Jar(c, name)
	return v, false, err
}

// Jar returns a jar by its name.
func (s *Service) Jar(c *Caller, name string) (api.Jar, error) {
	owner, err := c.owner()
	if j := c.state.Jar(owner, name); err == nil && j != nil && !j.Retired {
		return c.showJar(j, c.state.Version(ledger.JarRef(owner, name))), nil
	}
	return api.Jar{}, ledger.Missing("jar", name)
}

func ownedKey(owner account.ID, name string) string { return fmt.Sprintf("%d/%s", owner, name) }

// Jars lists jars by owner and name.
func (s *Service) Jars(c *Caller, p Paging) (api.Page[api.Jar], error) {
	scope, err := c.scope()
	if err != nil {
		return api.Page[api.Jar]{}, err
	}
	return pageOf(p, c.state.Jars(scope), func(j *ledger.Jar) string { return ownedKey(j.Owner, j.Name) },
		func(j *ledger.Jar) (api.Jar, bool) {
			return c.showJar(j, c.state.Version(ledger.JarRef(j.Owner, j.Name))), !j.Retired
		})
}

// DeleteJar deletes a jar that no unfinished task needs. With retire, tasks that
// pin one of its versions do not stand in the way, and keep running it.
func (s *Service) DeleteJar(ctx context.Context, c *Caller, name string, retire bool) error {
	owner, err := c.owner()
	_, err = s.apply(ctx, c, "deleting a jar", &ledger.DeleteJar{Owner: owner, Name: name, Retire: retire}, err)
	return err
}
