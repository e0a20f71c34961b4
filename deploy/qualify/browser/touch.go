package browser

import (
	"fmt"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// fingerRest is long enough for Chromium to take a finger as standing still.
const fingerRest = 150 * time.Millisecond

// Point is a place on the screen, in CSS pixels.
type Point struct{ X, Y float64 }

// Centre returns the middle of the first element that matches, as it lies now.
func (tab Tab) Centre(selector string) Point {
	tab.t.Helper()
	return Get(tab.Context, tab.t, chromedp.Evaluate[Point](fmt.Sprintf(
		`((box) => ({X: box.x + box.width / 2, Y: box.y + box.height / 2}))(document.querySelector(%q).getBoundingClientRect())`, selector)))
}

// aim brings an element into view, and lets the next click count only if it
// lands there while the element is ready for it.
const aim = `((selector) => {
	window.tapped = new Promise((resolve) => {
		const over = new AbortController()
		const settle = (hit) => (over.abort(), resolve(hit))
		setTimeout(settle, 5000, false)
		addEventListener("click", (e) => {
			const hit = !!e.target.closest(selector)
			if (!hit) e.preventDefault(), e.stopImmediatePropagation()
			settle(hit)
		}, {capture: true, signal: over.signal})
	})
	const element = document.querySelector(selector)
	const box = element?.getBoundingClientRect()
	if (box && !element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) element.scrollIntoView({block: "center"})
})(%q)`

// Tap touches an element once it is ready for that, and again if the page moved
// under the finger.
func (tab Tab) Tap(selector string) {
	tab.t.Helper()
	ready := selector + ":not([aria-disabled], [aria-busy])"
	for range 5 {
		tab.Sees(ready, "")
		tab.Text(fmt.Sprintf(aim, ready))
		tab.TapAt(tab.Centre(selector))
		// An error means that the tap is leading to another page.
		if hit, err := chromedp.Run(tab.Context, chromedp.Poll[string](`window.tapped?.then(String) ?? "true"`)); err != nil || hit == "true" {
			return
		}
	}
	tab.t.Fatalf("taps do not reach %s", selector)
}

// TapAt touches the screen, whatever is there.
func (tab Tab) TapAt(at Point) {
	tab.t.Helper()
	tab.touch(input.DispatchTouchEventTypeTouchStart, at)
	tab.touch(input.DispatchTouchEventTypeTouchEnd)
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
