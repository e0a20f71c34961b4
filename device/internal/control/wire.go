package control

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	"github.com/holdfast/holdfast/protocol"
)

// A frame is its kind, a 32-bit length and that many bytes. The client sends a
// request frame, and to a Duplex then sends plain bytes. The server sends data
// frames and one end frame, which is empty or holds an error.
const (
	frameRequest = 'Q'
	frameData    = 'D'
	frameEnd     = 'E'

	headerBytes   = 5
	maxFrameBytes = 1 << 20
)

type request struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args,omitempty"`
}

func errFrameSize() error {
	return protocol.Errorf(protocol.InvalidArgument, "a local control message is limited to %d bytes.", maxFrameBytes)
}

func writeFrame(w io.Writer, kind byte, payload []byte) error {
	if len(payload) > maxFrameBytes {
		return errFrameSize()
	}
	frame := append(make([]byte, 0, headerBytes+len(payload)), kind)
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(payload)))
	_, err := w.Write(append(frame, payload...))
	return err
}

func readFrame(r io.Reader) (kind byte, payload []byte, err error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrameBytes {
		return 0, nil, errFrameSize()
	}
	payload = make([]byte, size)
	_, err = io.ReadFull(r, payload)
	return header[0], payload, err
}

func readRequest(r io.Reader) (request, error) {
	var parsed request
	kind, payload, err := readFrame(r)
	if err == nil && (kind != frameRequest || json.Unmarshal(payload, &parsed) != nil) {
		err = protocol.Errorf(protocol.InvalidArgument, "that is not a local control request.")
	}
	return parsed, err
}

func writeEnd(w io.Writer, failure error) error {
	if failure == nil {
		return writeFrame(w, frameEnd, nil)
	}
	payload, err := protocol.Marshal(protocol.AsError(failure))
	if err != nil {
		return err
	}
	return writeFrame(w, frameEnd, payload)
}

// parseEnd gives io.EOF for an answer that is complete, and otherwise its error.
func parseEnd(payload []byte) error {
	if len(payload) == 0 {
		return io.EOF
	}
	failure := new(protocol.Error)
	if err := json.Unmarshal(payload, failure); err != nil {
		return err
	}
	return failure
}

// dataWriter frames what is written to it.
type dataWriter struct{ conn io.Writer }

func (d dataWriter) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, maxFrameBytes) {
		if err := writeFrame(d.conn, frameData, piece); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}
