package holder

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

const (
	// outputPace is how often a page is sent what has changed. It bounds what a
	// flood costs the session, the link and the phone.
	outputPace = 100 * time.Millisecond
	// One answer holds so much text and so many blocks at most.
	maxBlockBytes = 256 << 10
	maxBlocks     = 256
)

// source is the text of a session or of a job.
type source interface {
	// status also returns a number that changes whenever the text does.
	status() (_ owner.OutputStatus, version int64, _ error)
	parts(block int64) ([]owner.Part, error)
}

func (h *Holder) source(word string) (source, error) {
	session, err := h.find(word)
	if err == nil {
		return sessionSource{session, &h.headings}, nil
	}
	if name, isJob := strings.CutPrefix(word, JobPrefix); isJob {
		return jobSource{h.jobs, strings.ToLower(name)}, nil
	}
	return nil, err
}

// blockAt reads a block. The last two can still change: a line is redrawn, or
// moves to the next block as it grows.
func blockAt(text source, status owner.OutputStatus, index int64) (owner.Block, error) {
	parts, err := text.parts(index)
	return owner.Block{Index: index, Final: index < status.Last-1, Parts: append([]owner.Part{}, parts...)}, err
}

// followOutput serves owner.StreamOutput.
func (h *Holder) followOutput(ctx context.Context, raw json.RawMessage, out io.Writer) error {
	target, err := control.Decode[Target](raw)
	if err != nil {
		return err
	}
	text, err := h.source(target.SessionID)
	if err != nil {
		return err
	}
	viewer, encoder := outputViewer{text: text, sent: map[int64][]owner.Part{}, version: -1}, json.NewEncoder(out)
	for {
		// One more look follows the end, for the line about the last command.
		ended := viewer.status.State == StateExited
		update, changed, err := viewer.next()
		if err == nil && changed {
			err = encoder.Encode(update)
		}
		if err != nil || ended {
			return err
		}
		select {
		case <-time.After(outputPace):
		case <-ctx.Done():
			return nil
		}
	}
}

// outputViewer is how much of the end of a text one page has been sent.
type outputViewer struct {
	text    source
	status  owner.OutputStatus
	version int64
	sent    map[int64][]owner.Part // the blocks that were not final
}

func (v *outputViewer) next() (update owner.OutputUpdate, changed bool, err error) {
	status, version, err := v.text.status()
	if err != nil || status == v.status && version == v.version {
		return update, false, err
	}
	update.OutputStatus, changed = status, status != v.status
	v.status, v.version = status, version
	indexes := append(slices.Collect(maps.Keys(v.sent)), status.Last-1, status.Last)
	slices.Sort(indexes)
	for _, index := range slices.Compact(indexes) {
		before, known := v.sent[index]
		if delete(v.sent, index); index < status.First {
			continue
		}
		block, err := blockAt(v.text, status, index)
		if err != nil {
			return update, false, err
		}
		if !block.Final {
			v.sent[index] = block.Parts
		}
		if !known || block.Final || !slices.Equal(before, block.Parts) {
			update.Blocks, changed = append(update.Blocks, difference(before, block)), true
		}
	}
	return update, changed, nil
}

// difference leaves out the start of a block that the page has, so that a spinner
// costs a line and not a block.
func difference(before []owner.Part, block owner.Block) owner.Block {
	n := 0
	for n < min(len(before), len(block.Parts)) && before[n] == block.Parts[n] {
		n++
	}
	block.KeepParts, block.Parts = n, slices.Clone(block.Parts[n:])
	if n == len(before) || len(block.Parts) == 0 {
		return block
	}
	part := &block.Parts[0]
	for line := range strings.Lines(before[n].Text) {
		if !strings.HasSuffix(line, "\n") || !strings.HasPrefix(part.Text, line) {
			break
		}
		part.Text, block.KeepLines = part.Text[len(line):], block.KeepLines+1
	}
	return block
}

// outputBlocks serves owner.ControlOutputBlocks.
func (h *Holder) outputBlocks(_ context.Context, query owner.BlockQuery) ([]owner.Block, error) {
	text, err := h.source(query.SessionID)
	if err != nil {
		return nil, err
	}
	status, _, err := text.status()
	index, step := max(query.Index, status.First), int64(1)
	if query.Backward {
		index, step = min(query.Index, status.Last), -1
	}
	blocks := []owner.Block{}
	for room := min(max(query.Bytes, 1), maxBlockBytes); err == nil && room > 0 && len(blocks) < maxBlocks && status.First <= index && index <= status.Last; index += step {
		var block owner.Block
		block, err = blockAt(text, status, index)
		for _, part := range block.Parts {
			room -= len(part.Text)
		}
		blocks = append(blocks, block)
	}
	return blocks, err
}

// findInOutput serves owner.ControlOutputFind, so that a phone need not fetch all the text.
func (h *Holder) findInOutput(ctx context.Context, query owner.FindQuery) ([]owner.Found, error) {
	if query.Text == "" {
		return nil, protocol.Errorf(protocol.InvalidArgument, "there is no text to find.")
	}
	text, err := h.source(query.SessionID)
	if err != nil {
		return nil, err
	}
	status, _, err := text.status()
	found, wanted := []owner.Found{}, strings.ToLower(query.Text)
	for index := status.First; err == nil && index <= status.Last && ctx.Err() == nil; index++ {
		var parts []owner.Part
		parts, err = text.parts(index)
		count := 0
		for _, part := range parts {
			count += strings.Count(strings.ToLower(part.Text), wanted)
		}
		if count > 0 {
			found = append(found, owner.Found{Index: index, Count: count})
		}
	}
	return found, err
}
