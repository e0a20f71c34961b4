package display

import (
	"bytes"
	"image"
	"math/rand/v2"
	"testing"
)

func TestCaptureFitsItsBudget(t *testing.T) {
	noise := image.NewRGBA(image.Rect(-300, -50, 0, 150))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for _, budget := range []int{MinBudget, 100 << 10} {
		capture, err := encode(&Frame{Pixels: noise}, budget)
		if err != nil {
			t.Fatal(err)
		}
		header, format, err := image.DecodeConfig(bytes.NewReader(capture.Image))
		if err != nil || len(capture.Image) > budget || len(capture.Image) < budget/4 ||
			"image/"+format != capture.MIMEType || image.Pt(header.Width, header.Height) != capture.Size {
			t.Errorf("budget %d: %d bytes of %s, %v, %v", budget, len(capture.Image), format, capture.Size, err)
		}
	}
}

// A 4K monitor to the left of the primary one has negative coordinates.
func TestCoordinatesSurviveScaling(t *testing.T) {
	capture := &Capture{Frame: &Frame{Pixels: &image.RGBA{Rect: image.Rect(-3840, -500, 0, 1660)}}, Size: image.Pt(1280, 720)}
	for from, want := range map[image.Point]image.Point{{0, 0}: {-3839, -499}, {1279, 719}: {-2, 1658}, {640, 100}: {-1919, -199}} {
		if got, ok := capture.ToScreen(from); !ok || got != want {
			t.Errorf("%v gave %v, want %v", from, got, want)
		}
	}
	for _, outside := range []image.Point{{-1, 0}, {1280, 0}, {0, 720}} {
		if _, ok := capture.ToScreen(outside); ok {
			t.Errorf("%v is not in the image", outside)
		}
	}
	if got := capture.ToImage(image.Rect(-1920, -200, -1620, -170)); got != image.Rect(640, 100, 740, 110) {
		t.Errorf("got %v", got)
	}
}
