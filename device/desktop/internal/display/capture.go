package display

import (
	"bytes"
	"crypto/rand"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"strings"

	"golang.org/x/image/draw"
)

// The byte budget of one image.
const (
	DefaultBudget = 300 << 10
	MinBudget     = 8 << 10
	MaxBudget     = 2 << 20
)

// Clients shrink images past about this size before a model sees them, and the
// model's coordinates would then miss. Only a raised budget goes beyond it.
const (
	longestEdge = 1568
	mostPixels  = 1_150_000
)

// Capture is a frame as a caller was shown it.
type Capture struct {
	*Frame
	ID       string
	Size     image.Point
	MIMEType string
	Image    []byte
	// Budget is what Image had to fit in.
	Budget int
}

// encode fits a frame in the budget: as PNG if it can, else as JPEG, else scaled down.
func encode(frame *Frame, budget int) (*Capture, error) {
	// Ids are random so that one from before a restart matches nothing.
	capture := &Capture{Frame: frame, ID: strings.ToLower(rand.Text()[:8]), Budget: budget}
	width, height := float64(frame.Pixels.Rect.Dx()), float64(frame.Pixels.Rect.Dy())
	scale := 1.0
	if budget <= DefaultBudget {
		scale = min(1, longestEdge/max(width, height), math.Sqrt(mostPixels/(width*height)))
	}
	for {
		capture.Size = image.Pt(max(1, int(width*scale)), max(1, int(height*scale)))
		picture := resize(frame.Pixels, capture.Size)
		var out bytes.Buffer
		capture.MIMEType = "image/png"
		err := png.Encode(&out, picture)
		if err == nil && out.Len() > budget {
			out.Reset()
			capture.MIMEType = "image/jpeg"
			err = jpeg.Encode(&out, picture, &jpeg.Options{Quality: 80})
		}
		if err != nil || out.Len() <= budget {
			capture.Image = out.Bytes()
			return capture, err
		}
		// Scaling down also smooths, which saves more bytes, so a large step would overshoot.
		scale *= max(0.6, 0.9*math.Sqrt(float64(budget)/float64(out.Len())))
	}
}

func resize(source *image.RGBA, size image.Point) *image.RGBA {
	if size == source.Rect.Size() {
		return source
	}
	scaled := image.NewRGBA(image.Rectangle{Max: size})
	draw.BiLinear.Scale(scaled, scaled.Rect, source, source.Rect, draw.Src, nil)
	return scaled
}

// ToScreen finds the screen pixel at the middle of an image pixel. It reports
// false for a point outside the image.
func (c *Capture) ToScreen(p image.Point) (image.Point, bool) {
	if !p.In(image.Rectangle{Max: c.Size}) {
		return image.Point{}, false
	}
	area := c.Pixels.Rect
	return area.Min.Add(image.Pt((2*p.X+1)*area.Dx()/(2*c.Size.X), (2*p.Y+1)*area.Dy()/(2*c.Size.Y))), true
}

// ToImage finds a screen rectangle in the image.
func (c *Capture) ToImage(r image.Rectangle) image.Rectangle {
	area := c.Pixels.Rect
	r = r.Sub(area.Min)
	return image.Rect(r.Min.X*c.Size.X/area.Dx(), r.Min.Y*c.Size.Y/area.Dy(), r.Max.X*c.Size.X/area.Dx(), r.Max.Y*c.Size.Y/area.Dy())
}
