// Package browser starts headless Chromium for tests.
//
// Write selectors as chromedp.CSS("..."). A plain string is a text search, which
// also finds the stylesheet inside each of the relay's pages.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/holdfast/holdfast/deploy/need"
)

// patience bounds a whole test on a loaded machine, including the builds that it waits for.
const patience = 8 * time.Minute

// unneeded is what chromedp turns off, extra renderer processes, and the parts of the browser's own window
// that are web pages. Those load even when headless, at the cost of a whole test.
const unneeded = "Translate,BlinkGenPropertyTrees,BackForwardCache,SpareRendererForSitePerProcess," +
	"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,InitialWebUI,PreloadTopChromeWebUI"

// Start returns the chromedp context of a tab in a new browser, which has an
// empty profile and ends with the test. It can reach loopback only. The test
// is skipped if chromium is not on PATH. [NewTab] costs less.
func Start(t testing.TB, extra ...chromedp.ExecAllocatorOption) context.Context {
	t.Helper()
	// Not t.Context, which would kill the browser before it could close.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, stop := launch(ctx, need.Program(t, "chromium"), extra...)
	t.Cleanup(stop)
	Do(ctx, t)
	return ctx
}

// launch returns the context of a browser that starts with its first action.
func launch(ctx context.Context, program string, extra ...chromedp.ExecAllocatorOption) (_ context.Context, stop func()) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-features", unneeded),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost"),
		// Chromium refuses to start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, append(options, extra...)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	return ctx, func() {
		closeTab()
		stopProcess()
	}
}

// shared is the browser of every [Tab] in this process.
var shared struct {
	sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func sharedBrowser(t testing.TB) context.Context {
	t.Helper()
	program := need.Program(t, "chromium")
	shared.Do(func() {
		shared.ctx, shared.stop = launch(context.Background(), program)
		shared.err = chromedp.Do(shared.ctx)
	})
	if shared.err != nil {
		t.Fatalf("browser: %v", shared.err)
	}
	return shared.ctx
}

// Close ends the browser that tabs share. Call it from TestMain.
func Close() {
	if shared.stop != nil {
		shared.stop()
	}
}

// Do runs steps, and ends the test if one fails.
func Do(ctx context.Context, t testing.TB, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(ctx, steps...); err != nil {
		t.Fatalf("browser: %v", err)
	}
}

// Get returns an action's result, and ends the test if it fails.
func Get[T any](ctx context.Context, t testing.TB, action chromedp.Action[T]) T {
	t.Helper()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		t.Fatalf("browser: %v", err)
	}
	return result
}

// Phone gives the tab a small phone's touch screen. It is sharp only for
// screenshots, since drawing four times the pixels costs a test much of its time.
func Phone() chromedp.Action[chromedp.Void] {
	scale := 1.0
	if os.Getenv("HOLDFAST_TEST_SCREENSHOTS") != "" {
		scale = 2
	}
	return chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateScale(scale))
}

// Desktop gives the tab a laptop's screen.
func Desktop() chromedp.Action[chromedp.Void] { return chromedp.EmulateViewport(1280, 800) }

// Scheme sets the preferred colour scheme: "light" or "dark".
func Scheme(name string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}, {Name: "prefers-reduced-motion", Value: "reduce"}},
		})
		return err
	})
}

// Screenshot saves the page as NAME.png in the folder $HOLDFAST_TEST_SCREENSHOTS,
// if that is set.
func Screenshot(ctx context.Context, t testing.TB, name string) {
	t.Helper()
	folder := os.Getenv("HOLDFAST_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	path := filepath.Join(folder, strings.ReplaceAll(name, "/", "-")+".png")
	if err := os.WriteFile(path, Get(ctx, t, chromedp.FullScreenshot(100)), 0o600); err != nil {
		t.Fatal(err)
	}
}
