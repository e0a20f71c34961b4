package journal

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/protocol"
)

func repacked(t rapid.TB, outcome protocol.Outcome) (size int) {
	packed, err := pack(outcome)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := unpack(packed); err != nil || !reflect.DeepEqual(got, outcome) {
		t.Fatalf("packed %+v, unpacked %+v, %v", outcome.Result, got.Result, err)
	}
	return len(packed)
}

func TestAPackedOutcomeComesBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.OneOf(rapid.String(), rapid.StringOfN(rapid.RuneFrom([]rune("a\"\\\n<é\x00")), 10, 40, -1))
		pieces := rapid.SliceOfN(piece, 1, 6).Draw(t, "strings")
		data, err := json.Marshal(map[string][]string{"all": pieces})
		if err != nil {
			t.Fatal(err)
		}
		result := &protocol.Result{Data: data}
		for range rapid.IntRange(0, 3).Draw(t, "contents") {
			text := rapid.SliceOf(rapid.OneOf(piece, rapid.SampledFrom(pieces))).Draw(t, "text")
			result.Content = append(result.Content, protocol.Content{Text: strings.Join(text, "\n")})
		}
		repacked(t, protocol.Outcome{Status: protocol.StatusDone, Result: result})
	})
	repacked(t, protocol.Failure(protocol.Errorf(protocol.Forbidden, "no")))
	repacked(t, protocol.Outcome{Status: protocol.StatusDone, Result: &protocol.Result{}})
}

func TestOutputAndImagesAreStoredOnce(t *testing.T) {
	output, image := strings.Repeat("a \"quoted\" line\n", 5000), make([]byte, 30000)
	result, err := protocol.NewResult(struct{ Hint, Output, Cwd string }{"a hint that the text gives last", output, "/a/folder/that/the/text/gives/first"},
		"/a/folder/that/the/text/gives/first\n"+output+"a hint that the text gives last")
	if err != nil {
		t.Fatal(err)
	}
	result.Content = append(result.Content, protocol.Content{MIMEType: "image/png", Image: image})
	if size, once := repacked(t, protocol.Outcome{Status: protocol.StatusDone, Result: result}), len(result.Data)+len(image); size > once+200 {
		t.Errorf("%d bytes are stored for %d", size, once)
	}
}

func FuzzUnpack(f *testing.F) {
	result, _ := protocol.NewResult(map[string]string{"output": "a string that is long enough"}, "said: a string that is long enough")
	packed, _ := pack(protocol.Outcome{Status: protocol.StatusDone, Result: result})
	f.Add(packed)
	f.Fuzz(func(t *testing.T, packed []byte) {
		if outcome, err := unpack(packed); err == nil && outcome.Result != nil {
			again, err := pack(outcome)
			if got, failure := unpack(again); err != nil || failure != nil || !reflect.DeepEqual(got.Result.Content, outcome.Result.Content) {
				t.Errorf("%+v came back as %+v: %v, %v", outcome.Result, got.Result, err, failure)
			}
		}
	})
}
