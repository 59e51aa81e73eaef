package jar

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// maxCached bounds the bytes of cached jars. Jars in use are kept beyond it.
const maxCached = 4 << 30

var digestPattern = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)

// cache keeps verified jars on disk by digest. It begins empty, so it never has
// to trust a file that a crash may have cut short.
type cache struct {
	dir   string
	fetch func(ctx context.Context, digest string, w io.Writer) error
	space func() error
	limit int64

	mu   sync.Mutex
	jars map[string]*cachedJar
}

type cachedJar struct {
	digest, path string
	// contents reads the file once. Call it only between acquire and release.
	contents func() (contents, error)
	// turn is held by the one caller who is checking or fetching the file.
	turn chan struct{}
	// These are guarded by the cache's lock. size is zero until the file is there.
	size     int64
	users    int
	lastUsed time.Time
}

// acquire returns a jar whose file stays until release.
func (c *cache) acquire(ctx context.Context, digest string) (*cachedJar, error) {
	match := digestPattern.FindStringSubmatch(digest)
	if match == nil {
		return nil, fmt.Errorf("%q is not a digest", digest)
	}
	c.mu.Lock()
	jar := c.jars[digest]
	if jar == nil {
		jar = &cachedJar{digest: digest, path: filepath.Join(c.dir, match[1]+".jar"), turn: make(chan struct{}, 1)}
		jar.contents = sync.OnceValues(func() (contents, error) { return readContents(jar.path) })
		c.jars[digest] = jar
	}
	jar.users++
	c.mu.Unlock()
	if err := c.fill(ctx, jar); err != nil {
		c.release(jar)
		return nil, err
	}
	return jar, nil
}

// fill leaves a failed fetch to the next in line, so one run's cancel fails no other.
func (c *cache) fill(ctx context.Context, jar *cachedJar) error {
	select {
	case jar.turn <- struct{}{}:
		defer func() { <-jar.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	info, err := os.Stat(jar.path)
	if err != nil {
		if err := c.download(ctx, jar); err != nil {
			return err
		}
		if info, err = os.Stat(jar.path); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	jar.size = info.Size()
	return nil
}

func (c *cache) download(ctx context.Context, jar *cachedJar) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, "fetch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	hash := sha256.New()
	// Under a root server the job has another uid. The folder keeps others out.
	if err := errors.Join(c.fetch(ctx, jar.digest, io.MultiWriter(file, hash)), file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	if "sha256:"+hex.EncodeToString(hash.Sum(nil)) != jar.digest {
		return errors.New("its bytes do not match its digest")
	}
	return os.Rename(file.Name(), jar.path)
}

func (c *cache) release(jar *cachedJar) {
	c.mu.Lock()
	defer c.mu.Unlock()
	jar.users--
	jar.lastUsed = time.Now()
	if jar.users == 0 && jar.size == 0 {
		delete(c.jars, jar.digest)
	}
	for c.evictOne() {
	}
}

// evictOne removes the jar that has been unused longest, if the cache is too large or its disk too full.
func (c *cache) evictOne() bool {
	var total int64
	var oldest *cachedJar
	for _, jar := range c.jars {
		total += jar.size
		if jar.users == 0 && (oldest == nil || jar.lastUsed.Before(oldest.lastUsed)) {
			oldest = jar
		}
	}
	if oldest == nil || total <= c.limit && (c.space == nil || c.space() == nil) {
		return false
	}
	_ = os.Remove(oldest.path)
	delete(c.jars, oldest.digest)
	return true
}
