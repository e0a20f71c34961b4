package jsonc

import (
	"strings"
	"testing"
)

func TestSetKeepsLayout(t *testing.T) {
	for before, want := range map[string]string{
		`{}`:                                    "{\n  \"a\": {\n    \"b\": 1\n  }\n}",
		`{"a": {"b": 0 /* why */}} // end`:      `{"a": {"b": 1 /* why */}} // end`,
		"{\n\t\"a\": null\n}":                   "{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}",
		"{\n  \"a\": {\n    \"x\": 0,\n  },\n}": "{\n  \"a\": {\n    \"x\": 0,\n    \"b\": 1,\n  },\n}",
		"{\r\n \"a\": {\r\n  \"x\": 0 // on x\r\n }\r\n}\r\n": "{\r\n \"a\": {\r\n  \"x\": 0, // on x\r\n  \"b\": 1\r\n }\r\n}\r\n",
	} {
		doc, err := Parse(before)
		if err == nil {
			err = doc.Set([]byte("1"), "a", "b")
		}
		if err != nil {
			t.Fatal(err)
		}
		if doc.String() != want {
			t.Errorf("%q became %q, want %q", before, doc, want)
		}
	}
}

// An edit must set the value, and may otherwise only add text.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a":{"x":1,},"l":[1/**/]}`, "{// c \n}//", "{\"l\":[ // c\r\n]}", `{"a":"C:\x"}`, `{"a`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse(text)
		if err != nil || strings.Contains(text, "null") {
			return
		}
		if old, err := doc.Get("a", "b"); old != nil || err != nil {
			return
		}
		if err := doc.Set([]byte("[7]"), "a", "b"); err != nil {
			t.Fatal(err)
		}
		if err := doc.Append([]byte("8"), "a", "b"); err != nil {
			t.Fatal(err)
		}
		if got, _ := doc.Get("a", "b"); string(got) != "[7,8]" {
			t.Fatalf("%q holds %s", doc, got)
		}
		rest := doc.String()
		for _, b := range []byte(strings.Join(strings.Fields(text), "")) {
			at := strings.IndexByte(rest, b)
			if at < 0 {
				t.Fatalf("%q lost text in becoming %q", text, doc)
			}
			rest = rest[at+1:]
		}
	})
}
