package web_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belfry/belfry/adapters/server/servertest"
)

// browser is a headless Chromium in Tokyo, which is no test server's zone.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func newBrowser(t *testing.T, base string) *browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(servertest.Require(t, "chromium", "Debian's chromium")), chromedp.Headless, chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900), chromedp.Env("TZ=Asia/Tokyo"), chromedp.WSURLReadTimeout(2 * servertest.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, flag := range []string{
		"disable-background-networking", "disable-component-update", "disable-sync", "no-first-run", "disable-quic", "disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return &browser{t, ctx, base}
}

func run[T any](b *browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, servertest.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := run(b, chromedp.Steps(steps...)); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + path))
}

// await waits, through any page loads, until the script has run and an expression is true.
func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	if !servertest.Soon(func() bool {
		holds, _ := run(b, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+")"))
		return holds
	}) {
		text, _ := run(b, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("gave up waiting for %s in:\n%s", expression, text)
	}
}

// sees waits for a text in what a selector finds.
func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// click finds and clicks in one step, since a live region can be replaced between two.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.await("((e) => e?.checkVisibility() && (e.click(), true))(document.querySelector(%q))", selector)
}

// fill replaces the text of a visible field, by keystrokes.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.await("((e) => e && (e.focus(), e.select(), true))([...document.getElementsByName(%q)].find((e) => e.checkVisibility()))", name)
	b.do(chromedp.KeyEvent(strings.ReplaceAll(text, "\n", "\r")))
}
