package win32

import (
	"errors"
	"image"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
)

var (
	getDC              = user32.NewProc("GetDC")
	releaseDC          = user32.NewProc("ReleaseDC")
	printWindow        = user32.NewProc("PrintWindow")
	getDpiForWindow    = user32.NewProc("GetDpiForWindow")
	sendMessageTimeout = user32.NewProc("SendMessageTimeoutW")
	createCompatibleDC = gdi32.NewProc("CreateCompatibleDC")
	createDIBSection   = gdi32.NewProc("CreateDIBSection")
	selectObject       = gdi32.NewProc("SelectObject")
	deleteObject       = gdi32.NewProc("DeleteObject")
	deleteDC           = gdi32.NewProc("DeleteDC")
	bitBlt             = gdi32.NewProc("BitBlt")
	gdiFlush           = gdi32.NewProc("GdiFlush")
)

const (
	// answerTime is how long another program gets to answer a message.
	answerTime = 500 * time.Millisecond
	// printTime is how long it gets to draw itself.
	printTime = 3 * time.Second
)

func (System) Grab(area image.Rectangle) (*image.RGBA, error) {
	const copyWithLayered = 0x00CC0020 | 0x40000000 // SRCCOPY | CAPTUREBLT
	return render(area, func(target, desktop uintptr) error {
		_, err := must(bitBlt, target, 0, 0, uintptr(area.Dx()), uintptr(area.Dy()), desktop, uintptr(area.Min.X), uintptr(area.Min.Y), copyWithLayered)
		return err
	})
}

// Print declines a window that Windows stretches for its monitor, which would
// draw at its own smaller size, and one that is hung, which would never return.
func (System) Print(window display.Window) *image.RGBA {
	const null, fullContent = 0, 2 // the second includes what the GPU draws
	hwnd := uintptr(window.Handle)
	monitor, _ := monitorOf(window.Handle)
	if int(call(getDpiForWindow, hwnd)) != monitor.DPI || !ask(hwnd, null, 0, nil) {
		return nil
	}
	printed := make(chan *image.RGBA, 1)
	go func() {
		pixels, _ := render(outerBounds(windows.HWND(hwnd)), func(target, _ uintptr) error {
			_, err := must(printWindow, hwnd, target, fullContent)
			return err
		})
		printed <- pixels
	}()
	select {
	case pixels := <-printed:
		if pixels != nil && !black(pixels) {
			return pixels
		}
	case <-time.After(printTime):
	}
	return nil
}

// black reports whether an image is all black, as that of a window that cannot be printed is.
func black(pixels *image.RGBA) bool {
	for i := 0; i < len(pixels.Pix); i += 4 {
		if pixels.Pix[i]|pixels.Pix[i+1]|pixels.Pix[i+2] != 0 {
			return false
		}
	}
	return true
}

// ask sends a message, and reports whether the window answered in time.
func ask(hwnd, message, word uintptr, buffer *uint16) bool {
	const abortIfHung = 2
	return call(sendMessageTimeout, hwnd, message, word, uintptr(unsafe.Pointer(buffer)), abortIfHung, uintptr(answerTime.Milliseconds()), 0) != 0
}

// render lets draw fill a bitmap the size of an area.
func render(area image.Rectangle, draw func(target, desktop uintptr) error) (*image.RGBA, error) {
	const largest = 1 << 28
	if area.Empty() || area.Dx()*area.Dy() > largest {
		return nil, errors.New("the area to capture is empty or too large")
	}
	runtime.LockOSThread() // a device context belongs to its thread
	defer runtime.UnlockOSThread()
	desktop, err := must(getDC, 0)
	if err != nil {
		return nil, err
	}
	defer call(releaseDC, 0, desktop)
	target, err := must(createCompatibleDC, desktop)
	if err != nil {
		return nil, err
	}
	defer call(deleteDC, target)
	header := struct {
		size, width, height int32
		planes, depth       uint16
		_                   [6]uint32
	}{size: 40, width: int32(area.Dx()), height: -int32(area.Dy()), planes: 1, depth: 32} // a negative height puts the top row first
	var bits *byte
	bitmap, err := must(createDIBSection, desktop, uintptr(unsafe.Pointer(&header)), 0, uintptr(unsafe.Pointer(&bits)), 0, 0)
	if err != nil {
		return nil, err
	}
	defer call(deleteObject, bitmap)
	defer call(selectObject, target, call(selectObject, target, bitmap))
	if err := draw(target, desktop); err != nil {
		return nil, err
	}
	call(gdiFlush)
	pixels := image.NewRGBA(area)
	bgra := unsafe.Slice(bits, len(pixels.Pix))
	for i := 0; i < len(bgra); i += 4 {
		pixels.Pix[i], pixels.Pix[i+1], pixels.Pix[i+2], pixels.Pix[i+3] = bgra[i+2], bgra[i+1], bgra[i], 0xFF
	}
	return pixels, nil
}
