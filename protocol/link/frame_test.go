package link

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

// Frames are encoded by the standard library, and decoded by another.
func FuzzAFrameArrivesAsItWasSent(f *testing.F) {
	for _, seed := range []string{
		`{"type":"hello","version":1,"chunks":true,"announcement":{"os":"linux","profiles":[],"capabilities":["a"],"sessionNames":{"a":""}}}`,
		`{"type":"welcome","welcome":{"deviceId":"a","build":"b","version":1},"refusal":{"reason":"in_use","message":"\u2028<\ud800"}}`,
		`{"type":"dispatch","operation":{"id":"10a333e3-37ab-416b-842a-f9551ae8562a","action":"a","args":{"b":[1]},"caller":{"client":"c","remote":true}}}`,
		`{"type":"report","outcome":{"status":"done","error":{"code":"A"},"result":{"data":{},"content":[{"text":"a"},{"image":"AQI="}],"meta":{"a":null}}}}`,
		`{"type":"event","message":{"name":"a","data":null}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var sent, got, want Frame
		_ = protocol.Unmarshal(data, &got) // it must not panic on what no peer would send
		if got = (Frame{}); json.Unmarshal(data, &sent) != nil {
			return
		}
		data = encode(sent)
		if gotErr, wantErr := protocol.Unmarshal(data, &got), json.Unmarshal(data, &want); gotErr != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v, %v", data, got, gotErr, want, wantErr)
		}
	})
}
