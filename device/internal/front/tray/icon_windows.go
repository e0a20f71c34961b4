package tray

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"math"
)

const iconSize = 32

// icon returns an .ico file with a white prompt on a rounded square.
func icon(ground color.NRGBA) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, iconSize, iconSize))
	for y := range iconSize {
		for x := range iconSize {
			px, py := float64(x)+0.5, float64(y)+0.5
			square := coverage(math.Hypot(max(0, math.Abs(px-16)-9), max(0, math.Abs(py-16)-9)), 7)
			prompt := coverage(min(distance(px, py, 8, 10, 15, 16), distance(px, py, 15, 16, 8, 22), distance(px, py, 18, 22, 25, 22)), 2)
			mix := func(value uint8) uint8 { return value + uint8(float64(255-value)*prompt) }
			picture.SetNRGBA(x, y, color.NRGBA{mix(ground.R), mix(ground.G), mix(ground.B), uint8(255 * square)})
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // a buffer takes any write
	// The file's header (an icon, one image), then the image's size, one plane and 32 bits.
	file := []byte{0, 0, 1, 0, 1, 0, iconSize, iconSize, 0, 0, 1, 0, 32, 0}
	file = binary.LittleEndian.AppendUint32(file, uint32(encoded.Len()))
	file = binary.LittleEndian.AppendUint32(file, uint32(len(file)+4))
	return append(file, encoded.Bytes()...)
}

// coverage is how much of a pixel lies within radius of a shape.
func coverage(distance, radius float64) float64 { return min(1, max(0, radius+0.5-distance)) }

// distance is from a point to the line between two others.
func distance(x, y, x1, y1, x2, y2 float64) float64 {
	dx, dy := x2-x1, y2-y1
	along := min(1, max(0, ((x-x1)*dx+(y-y1)*dy)/(dx*dx+dy*dy)))
	return math.Hypot(x-x1-along*dx, y-y1-along*dy)
}
