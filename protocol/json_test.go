package protocol

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func agreesWithTheStandardLibrary[T any](t *testing.T, data []byte) {
	var got, want T
	gotErr, wantErr := Unmarshal(data, &got), json.Unmarshal(data, &want)
	if (gotErr == nil) != (wantErr == nil) || gotErr == nil && !reflect.DeepEqual(got, want) {
		t.Errorf("%q as %T: got %#v, %v; want %#v, %v", data, got, got, gotErr, want, wantErr)
	}
}

// A command's text, and so its digest, must not depend on the parser.
func FuzzUnmarshalAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`"a\tb\u00e9\ud83d\ude00"`, `"\ud83d"`, `"\ude00\ud83dx"`, `"\ud83d\u0041"`, "\"\xff\xc3\"", "\"\x01\"", `"\x"`, `null`, ` "a" "b"`, ``,
		`{"a": [1, {"b": null}] , "a":null, "\u0063":1e3}`, `{"a":01}`, `{"a":1,}`, `"AQI="`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		agreesWithTheStandardLibrary[string](t, data)
		agreesWithTheStandardLibrary[Arguments](t, data)
	})
}

func TestUnmarshalRefusesDeepNestingButNotBracketsInText(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for data, fits := range map[string]bool{
		nested(maxNesting): true, nested(maxNesting + 1): false, strings.Repeat("[", MaxFrameBytes): false,
		`["\"` + strings.Repeat("[", 2*maxNesting) + `"]`: true, `["\\",` + nested(maxNesting) + `]`: false,
		"[" + strings.Repeat("{},", 2*maxNesting) + "1]": true,
	} {
		var raw json.RawMessage
		if err := Unmarshal([]byte(data), &raw); (err == nil) != fits {
			t.Errorf("%.20s of %d bytes: %v", data, len(data), err)
		}
	}
}
