package link

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Whatever is added, withdrawn and sent in whatever order, each frame that is not
// withdrawn arrives whole, once, and after the earlier frames of its lanes.
func TestChunkedFramesArriveWholeAndInTheOrderOfTheirLanes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sender backlog
		var receiver assembly
		type sent struct {
			data               []byte
			lanes              []Lane
			arrived, withdrawn bool
		}
		var frames []*sent
		lane := rapid.SampledFrom([]Lane{"a", "b", "c", "d"})
		step := func(t *rapid.T) bool {
			next := sender.next()
			if next == nil {
				return false
			}
			flags, data := sender.take(next, 16)
			if flags&(chunkLast|chunkAbandon) != 0 {
				sender.release(next)
			}
			whole, err := receiver.add(flags, data)
			if err != nil || whole == nil {
				return err == nil
			}
			frame := frames[whole[0]]
			if frame.arrived || frame.withdrawn || !bytes.Equal(whole, frame.data) {
				t.Fatalf("%+v arrived as %v", frame, whole)
			}
			frame.arrived = true
			for _, earlier := range frames[:whole[0]] {
				if !earlier.arrived && !earlier.withdrawn && slices.ContainsFunc(earlier.lanes, func(l Lane) bool { return slices.Contains(frame.lanes, l) }) {
					t.Fatalf("%+v overtook %+v", frame, earlier)
				}
			}
			return true
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				if len(frames) > 255 {
					t.Skip()
				}
				frame := &sent{data: bytes.Repeat([]byte{byte(len(frames))}, rapid.IntRange(1, 300).Draw(t, "size")), lanes: rapid.SliceOfN(lane, 0, 2).Draw(t, "lanes")}
				frames = append(frames, frame)
				sender.add(&transfer{lanes: frame.lanes, estimate: len(frame.data), encoded: true, rest: frame.data})
			},
			"send": func(t *rapid.T) { step(t) },
			"withdraw": func(t *rapid.T) {
				withdrawn := lane.Draw(t, "lane")
				sender.withdraw(withdrawn)
				for _, frame := range frames {
					frame.withdrawn = frame.withdrawn || slices.Contains(frame.lanes, withdrawn)
				}
			},
		})
		for step(t) {
		}
		if slices.ContainsFunc(frames, func(f *sent) bool { return !f.arrived && !f.withdrawn }) || sender.bytes != 0 || len(sender.lanes) != 0 || receiver.bytes != 0 {
			t.Fatalf("a frame was lost, or something is left: %+v, %+v", sender, receiver)
		}
	})
}

func TestChunksThatNoSenderMakesAreRefused(t *testing.T) {
	piece := make([]byte, 11<<20)
	for name, chunks := range map[string][]byte{
		"no start":          {chunkLast},
		"too long":          {chunkFirst, 0},
		"too much together": {chunkFirst, chunkFirst, chunkFirst, chunkFirst},
	} {
		var receiver assembly
		var err error
		for _, flags := range chunks {
			_, err = receiver.add(flags, piece)
		}
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
