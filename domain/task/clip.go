package task

import (
	"slices"
	"unicode/utf8"
)

// Bounds on the text in a run, in bytes of JSON. Every event of a run holds all
// of its attempts, so their sum must stay well within one frame of the log.
const (
	maxReason = 1000
	maxName   = 256
	maxDir    = 8 << 10
	// widestByte is the most that JSON makes of one byte: \u0000.
	widestByte = 6
)

// ClipReason shortens a reason's text to what a run may hold.
func ClipReason(text string) string { return Clip(text, maxReason) }

// Clip cuts the middle out of text that takes more than limit bytes as JSON.
// Both ends stay, because an error starts with what failed and ends with why.
func Clip(text string, limit int) string {
	if fits(text, limit) {
		return text
	}
	const cut = " … "
	half := (limit - len(cut)) / 2
	start := len(text)
	for room := half; ; {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		room -= encodedSize(r, size)
		if room < 0 {
			break
		}
		start -= size
	}
	return text[:fitting(text, half)] + cut + text[start:]
}

func fits(text string, limit int) bool {
	return len(text) <= limit/widestByte || fitting(text, limit) == len(text)
}

// fitting is the length of the longest start of text that takes at most limit bytes as JSON.
func fitting(text string, limit int) (end int) {
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		limit -= encodedSize(r, size)
		if limit < 0 {
			break
		}
		end += size
	}
	return end
}

func encodedSize(r rune, size int) int {
	switch {
	case r == '"' || r == '\\' || r == '\n':
		return 2
	case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
		return widestByte
	}
	return size
}

// Clipped returns the run with all its text within bounds: itself, if it is so already.
func (r *Run) Clipped() *Run {
	within := r.Reason.fits() && r.Delay.fits() && r.Cancel.fits()
	for i := range r.Attempts {
		a := &r.Attempts[i]
		within = within && a.Reason.fits() && (a.Dir == "" || i == len(r.Attempts)-1 && fits(a.Dir, maxDir))
	}
	if within {
		return r
	}
	clipped := *r
	clipped.Reason, clipped.Delay, clipped.Cancel = r.Reason.clipped(), r.Delay.clipped(), r.Cancel.clipped()
	clipped.Attempts = slices.Clone(r.Attempts)
	for i := range clipped.Attempts {
		a := &clipped.Attempts[i]
		a.Reason, a.Dir = a.Reason.clipped(), Clip(a.Dir, maxDir)
		if i < len(r.Attempts)-1 {
			a.Dir = "" // only the latest is shown
		}
	}
	return &clipped
}

func (r *Reason) fits() bool {
	return r == nil || fits(r.Text, maxReason) && fits(r.User, maxName) && fits(r.Queue, maxName)
}

func (r *Reason) clipped() *Reason {
	if r.fits() {
		return r
	}
	clipped := *r
	clipped.Text, clipped.User, clipped.Queue = ClipReason(r.Text), Clip(r.User, maxName), Clip(r.Queue, maxName)
	return &clipped
}
