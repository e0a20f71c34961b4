package browser

import (
	"fmt"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// fingerRest is long enough for Chromium to take a finger as standing still.
const fingerRest = 150 * time.Millisecond

// nextFrame resolves once the page has drawn the changes that it has planned so far.
// Until then a button may still have its former meaning.
const nextFrame = `new Promise(requestAnimationFrame)`

// Point is a place on the screen, in CSS pixels.
type Point struct{ X, Y float64 }

// Centre returns the middle of the first element that matches, as it lies now.
func (tab Tab) Centre(selector string) Point {
	tab.t.Helper()
	return Get(tab.Context, tab.t, chromedp.Evaluate[Point](fmt.Sprintf(
		`((box) => ({X: box.x + box.width / 2, Y: box.y + box.height / 2}))(document.querySelector(%q).getBoundingClientRect())`, selector)))
}

// aim brings an element into view and gives its middle, or null if it is not ready.
// It lets the next click count only if that lands on the element while it is ready.
const aim = `((selector) => {
	window.stopAiming?.()
	const element = [...document.querySelectorAll(selector)].find((each) => each.checkVisibility())
	if (!element) return null
	window.tapped = new Promise((resolve) => {
		const over = new AbortController()
		window.stopAiming = () => over.abort()
		// The guard stays, since the click may only be late.
		setTimeout(resolve, 5000, false)
		addEventListener("click", (e) => {
			const hit = !!e.target.closest(selector)
			if (hit) over.abort()
			else e.preventDefault(), e.stopImmediatePropagation()
			resolve(hit)
		}, {capture: true, signal: over.signal})
	})
	const middle = (box = element.getBoundingClientRect()) => ({X: box.x + box.width / 2, Y: box.y + box.height / 2})
	if (!element.contains(document.elementFromPoint(middle().X, middle().Y))) element.scrollIntoView({block: "center"})
	return middle()
})(%q)`

// Tap touches an element once it is ready for that, and again if the page moved
// under the finger.
func (tab Tab) Tap(selector string) {
	tab.t.Helper()
	ready := selector + ":not([aria-disabled], [aria-busy], :disabled)"
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); {
		tab.Sees(ready, "")
		// An error means that the page is being left.
		at, err := chromedp.Run(tab.Context, chromedp.Evaluate[*Point](nextFrame+".then(() => "+fmt.Sprintf(aim, ready)+")", chromedp.EvalAwaitPromise))
		if err != nil || at == nil {
			continue
		}
		tab.touch(input.DispatchTouchEventTypeTouchStart, *at)
		tab.touch(input.DispatchTouchEventTypeTouchEnd)
		// An error now means that the tap is leading to another page.
		if hit, err := chromedp.Run(tab.Context, chromedp.Evaluate[bool](`window.tapped ?? true`, chromedp.EvalAwaitPromise)); err != nil || hit {
			return
		}
		tab.t.Logf("a tap missed %s", selector)
	}
	tab.t.Fatalf("taps do not reach %s", selector)
}

// Swipe drags a finger down from the middle of an element, or up if distance is
// negative. The finger rests before it lifts, so the page does not coast.
func (tab Tab) Swipe(selector string, distance float64) {
	tab.t.Helper()
	const steps = 6
	at := tab.Centre(selector)
	tab.touch(input.DispatchTouchEventTypeTouchStart, at)
	for range steps {
		at.Y += distance / steps
		tab.touch(input.DispatchTouchEventTypeTouchMove, at)
	}
	tab.Do(chromedp.Sleep(fingerRest))
	tab.touch(input.DispatchTouchEventTypeTouchEnd)
	Get(tab.Context, tab.t, chromedp.Evaluate[float64](nextFrame, chromedp.EvalAwaitPromise)) // scripts learn of scrolling then
}

func (tab Tab) touch(kind input.DispatchTouchEventType, fingers ...Point) {
	tab.t.Helper()
	event := input.DispatchTouchEventParams{Type: kind, TouchPoints: []*input.TouchPoint{}}
	for _, at := range fingers {
		event.TouchPoints = append(event.TouchPoints, &input.TouchPoint{X: at.X, Y: at.Y})
	}
	_, err := chromedp.Call(tab.Context, input.DispatchTouchEvent, event)
	tab.must(err)
}
