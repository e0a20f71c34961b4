package icon

import (
	"bytes"
	"fmt"
	"image/png"
	"testing"
)

func TestFitsChatGPTsLimits(t *testing.T) {
	picture, err := png.Decode(bytes.NewReader(PNG))
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%dx%d", picture.Bounds().Dx(), picture.Bounds().Dy()); got != Size {
		t.Errorf("the icon is %s, but is advertised as %s", got, Size)
	}
	if len(PNG) >= 10_000 {
		t.Errorf("the icon takes %d bytes, and ChatGPT accepts under 10 KB", len(PNG))
	}
}
