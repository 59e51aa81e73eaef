package api

import "strconv"

// VersionTag writes a version as ETag and If-Match hold it. It is "" for none.
func VersionTag(version uint32) string {
	if version == 0 {
		return ""
	}
	return `"` + strconv.FormatUint(uint64(version), 10) + `"`
}

// ETag is the If-Match that holds until the jar changes.
func (v Jar) ETag() string { return VersionTag(v.Version) }

// ETag is the If-Match that holds until the calendar changes.
func (v Calendar) ETag() string { return VersionTag(v.Version) }

// ETag is the If-Match that holds until the queue changes.
func (v Queue) ETag() string { return VersionTag(v.Version) }

// ETag is the If-Match that holds until the secret changes.
func (v Secret) ETag() string { return VersionTag(v.Version) }

// ETag is the If-Match that holds until the user changes.
func (v User) ETag() string { return VersionTag(v.Version) }

// ETag is the If-Match that holds until the key changes.
func (v Key) ETag() string { return VersionTag(v.Version) }
