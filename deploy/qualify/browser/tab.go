package browser

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// waitLimit is how long a page may take to show something on a loaded machine.
const waitLimit = time.Minute

// noteFaults keeps what no page may cause, across navigations.
const noteFaults = `for (const kind of ["securitypolicyviolation", "error", "unhandledrejection"])
	addEventListener(kind, (e) => sessionStorage.faults = (sessionStorage.faults ?? "") + kind + ": " + (e.violatedDirective ?? e.message ?? e.reason) + "\n")`

// noteToasts keeps the page's messages, some of which last only a few seconds.
const noteToasts = `window.toasted = []
addEventListener("DOMContentLoaded", (_, box = document.getElementById("toasts")) =>
	box && new MutationObserver(() => toasted.push(box.textContent)).observe(box, {childList: true}))`

// Tab is the owner's phone, for one test. Its methods end the test if they fail.
type Tab struct {
	t testing.TB
	// Context is for chromedp's own calls.
	Context context.Context
}

// NewTab opens a tab with a phone's touch screen and cookies of its own, in a
// browser that all tests share. The test fails if a page throws or breaks its CSP.
func NewTab(t testing.TB) Tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(sharedBrowser(t), chromedp.WithNewBrowserContext())
	t.Cleanup(cancel)
	return newTab(t, ctx)
}

// NewOwnTab is [NewTab] in a browser of its own, which may have further flags. It
// costs more, but is not incognito, where nothing can be installed and no
// notification shown.
func NewOwnTab(t testing.TB, flags ...chromedp.ExecAllocatorOption) Tab {
	t.Helper()
	return newTab(t, Start(t, flags...))
}

func newTab(t testing.TB, ctx context.Context) Tab {
	t.Helper()
	tab := Tab{t, ctx}
	tab.Do(Phone(), Scheme("light"))
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: noteFaults + ";" + noteToasts})
	tab.must(err)
	// Otherwise another test's tab could take the focus, which the clipboard and passkeys need.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	tab.must(err)
	t.Cleanup(func() {
		if faults := tab.Text(`location.protocol.startsWith("http") ? sessionStorage.faults ?? "" : ""`); faults != "" {
			t.Errorf("in the page: %s", faults)
		}
	})
	return tab
}

func (tab Tab) must(err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatalf("browser: %v", err)
	}
}

// Do runs chromedp steps.
func (tab Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	Do(tab.Context, tab.t, steps...)
}

// Open loads a page.
func (tab Tab) Open(url string) {
	tab.t.Helper()
	tab.Do(chromedp.Navigate(url))
}

// Text evaluates an expression, and returns it as a string.
func (tab Tab) Text(expression string) string {
	tab.t.Helper()
	return Get(tab.Context, tab.t, chromedp.Evaluate[string]("String("+expression+")"))
}

// Until waits for an expression to be true, also across a navigation.
func (tab Tab) Until(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline) && tab.Context.Err() == nil; time.Sleep(20 * time.Millisecond) {
		wait := chromedp.Poll[bool]("!!("+expression+")", chromedp.WithPollingInterval(80*time.Millisecond), chromedp.WithPollingTimeout(time.Until(deadline)))
		if _, err := chromedp.Run(tab.Context, wait); err == nil {
			return
		}
	}
	Screenshot(tab.Context, tab.t, "failed-"+tab.t.Name())
	tab.t.Fatalf("never true: %s\nThe page says:\n%.3000s", expression, tab.Text("document.body.innerText"))
}

// Sees waits until a visible element has some text.
func (tab Tab) Sees(selector, text string) {
	tab.t.Helper()
	tab.Until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.replaceAll("\u00a0", " ").includes(%q))`, selector, text))
}

// Told waits until the page has shown a message with some text, since the last one that Told found.
func (tab Tab) Told(text string) {
	tab.t.Helper()
	find := fmt.Sprintf(`toasted.findIndex((each) => each.includes(%q))`, text)
	tab.Until(find + " >= 0")
	tab.Text("toasted.splice(0, " + find + " + 1)")
}

// Counts waits until a selector matches so many elements.
func (tab Tab) Counts(selector string, want int) {
	tab.t.Helper()
	tab.Until(fmt.Sprintf(`document.querySelectorAll(%q).length === %d`, selector, want))
}

// Set gives a field a value.
func (tab Tab) Set(selector, value string) {
	tab.t.Helper()
	tab.Sees(selector, "")
	tab.Text(fmt.Sprintf(`((e) => { e.value = %q; for (const kind of ["input", "change"]) e.dispatchEvent(new Event(kind, {bubbles: true})) })(document.querySelector(%q))`, value, selector))
}

// Type presses keys, in whatever has the focus.
func (tab Tab) Type(keys string) {
	tab.t.Helper()
	// chromedp.KeyEvent types a character even if the page cancels its keydown, as a terminal does.
	for _, key := range keys {
		event := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: string(key), Text: string(key)}
		if known := kb.Keys[key]; known != nil {
			event.Key, event.Code, event.WindowsVirtualKeyCode = known.Key, known.Code, known.Windows
		}
		_, err := chromedp.Call(tab.Context, input.DispatchKeyEvent, event)
		tab.must(err)
		event.Type, event.Text = input.DispatchKeyEventTypeKeyUp, ""
		_, err = chromedp.Call(tab.Context, input.DispatchKeyEvent, event)
		tab.must(err)
	}
}

// SetHidden tells the page that its tab has left the screen, or has come back.
// A headless tab is always in view, so this replaces document.hidden.
func (tab Tab) SetHidden(hidden bool) {
	tab.t.Helper()
	tab.Text(fmt.Sprintf(`Object.defineProperty(document, "hidden", {value: %t, configurable: true}).dispatchEvent(new Event("visibilitychange"))`, hidden))
}

// Look checks that the page fits a phone, and leaves the tab at that size. If
// $HOLDFAST_TEST_SCREENSHOTS names a folder, it saves the page there at both
// sizes and in both colour schemes.
func (tab Tab) Look(name string) {
	tab.t.Helper()
	if os.Getenv("HOLDFAST_TEST_SCREENSHOTS") != "" {
		tab.Text("scrollTo(0, 0)")
		tab.saveBothSchemes(name+"-desktop", Desktop())
		tab.saveBothSchemes(name+"-phone", Phone())
	}
	tab.Do(Phone())
	tab.Until(`innerWidth === 360 && document.documentElement.scrollWidth === 360`)
}

func (tab Tab) saveBothSchemes(name string, screen chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	tab.Do(screen, chromedp.Sleep(time.Second)) // for transitions to end
	for _, scheme := range []string{"dark", "light"} {
		tab.Do(Scheme(scheme))
		Screenshot(tab.Context, tab.t, name+"-"+scheme)
	}
}
