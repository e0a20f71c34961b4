package qrcode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"rsc.io/qr"
)

func TestEveryModuleIsDrawnInsideTheQuietZone(t *testing.T) {
	code, err := qr.Encode("https://relay.example/pair?code=ABCD", qr.L)
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(ansi.Strip(draw(code)), "\n")
	for y := range code.Size + 2*quietZone {
		for x := range code.Size + 2*quietZone {
			dark := strings.ContainsRune([]string{"█▀", "█▄"}[y%2], []rune(rows[y/2])[x])
			if dark != code.Black(x-quietZone, y-quietZone) {
				t.Fatalf("module %d,%d is wrong", x, y)
			}
		}
	}
}

func TestAFileGetsNoCode(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = Print(file, "text")
	if written, _ := os.ReadFile(file.Name()); err != nil || len(written) > 0 {
		t.Errorf("wrote %q, %v", written, err)
	}
}
