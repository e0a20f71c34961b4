package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// answerGrace is how long the calls under way get once input has ended. It is
// short because a client that dies also ends the input, and its shells must go.
const answerGrace = 5 * time.Second

// Transport speaks MCP on a pair of streams. The SDK's own would end the
// process, and so every shell, at one malformed or overlong line, and would drop
// the answers of a script that closes its end after its last request.
func Transport(in io.Reader, out io.Writer) mcp.Transport {
	p := newPipe(in, out)
	return &mcp.IOTransport{Reader: p, Writer: p, MaxLineLength: -1} // the pipe has the limit
}

// pipe sits between the streams and the SDK. It passes on the lines that are valid
// messages, and delays the end of input until the open calls have been answered.
type pipe struct {
	in      *bufio.Reader
	ended   error // why input has ended
	unread  []byte
	started bool // the SDK has been told the client's MCP revision
	batches bool // the client's revision allows JSON-RPC batches

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	open     map[jsonrpc.ID]bool // calls that have no answer yet
	answered chan struct{}
}

func newPipe(in io.Reader, out io.Writer) *pipe {
	return &pipe{in: bufio.NewReaderSize(in, 64<<10), out: out, open: map[jsonrpc.ID]bool{}, answered: make(chan struct{}, 1)}
}

func (p *pipe) Read(buffer []byte) (int, error) {
	for len(p.unread) == 0 {
		if p.ended != nil {
			p.awaitAnswers()
			return 0, p.ended
		}
		line, whole, err := readLine(p.in)
		if p.ended = err; !whole {
			p.answerWithError(idOfLongLine(line), jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is over %d MiB, so nothing was done; send it in parts", maxLine>>20))
			continue
		}
		// .NET and Windows PowerShell can begin a stream with a byte order mark.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 && p.admit(line) {
			p.unread = append(append(p.unread, line...), '\n')
		}
	}
	n := copy(buffer, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// admit reports whether a line is a valid message, and answers it with an error if not.
func (p *pipe) admit(line []byte) bool {
	if !json.Valid(line) {
		p.refuse(jsonrpc.CodeParseError, "the line is not JSON")
		return false
	}
	parts := []json.RawMessage{bytes.Clone(line)} // Unmarshal reuses its space
	if line[0] == '[' && (!p.batches || json.Unmarshal(line, &parts) != nil || len(parts) == 0) {
		p.refuse(jsonrpc.CodeInvalidRequest, "the batch is empty, or this revision of MCP has none")
		return false
	}
	var requests []*jsonrpc.Request
	for _, part := range parts {
		message, err := jsonrpc.DecodeMessage(part)
		if err != nil {
			p.refuse(jsonrpc.CodeInvalidRequest, "the line is not JSON-RPC 2.0")
			return false
		}
		if request, ok := message.(*jsonrpc.Request); ok {
			requests = append(requests, request)
		}
	}
	if line[0] == '[' && p.repeatsID(requests) {
		p.refuse(jsonrpc.CodeInvalidRequest, "the batch repeats the id of an open call")
		return false
	}
	for _, request := range requests {
		p.start(request)
		p.note(request)
	}
	return true
}

func (p *pipe) repeatsID(batch []*jsonrpc.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := map[jsonrpc.ID]bool{}
	for _, request := range batch {
		if request.IsCall() && (seen[request.ID] || p.open[request.ID]) {
			return true
		}
		seen[request.ID] = true
	}
	return false
}

// start notes the revision that the first handshake or call speaks, and puts a
// handshake ahead of a call that needs one.
func (p *pipe) start(request *jsonrpc.Request) {
	if p.started || !request.IsCall() || request.Method == "ping" || request.Method == "server/discover" {
		return
	}
	var params *mcp.InitializeParams // any call's _meta is read as well
	readable := json.Unmarshal(request.Params, &params) == nil && params != nil
	switch {
	case request.Method == "initialize":
		p.started, p.batches = readable, readable && params.ProtocolVersion == "2025-03-26"
	case readable && params.Meta[mcp.MetaKeyProtocolVersion] != nil:
		p.started = true
	default:
		p.started, p.unread = true, []byte(impliedHandshake)
	}
}

// note keeps track of the calls that await an answer. It leaves out those that
// may never get one: subscriptions and cancelled calls.
func (p *pipe) note(request *jsonrpc.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var cancelled mcp.CancelledParams
	switch {
	case request.IsCall() && request.Method != "subscriptions/listen":
		p.open[request.ID] = true
	case request.Method == "notifications/cancelled" && json.Unmarshal(request.Params, &cancelled) == nil:
		id, _ := jsonrpc.MakeID(cancelled.RequestID) // an invalid one names no call
		delete(p.open, id)
	}
}

func (p *pipe) refuse(code int, why string) {
	p.answerWithError("null", code, why+"; send one whole message per line")
}

func (p *pipe) answerWithError(id string, code int, message string) {
	// A failure to write is reported when the next answer fails too.
	_, _ = fmt.Fprintf(p, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", id, code, message)
}

func (p *pipe) awaitAnswers() {
	for expired := time.After(answerGrace); p.waiting(); {
		select {
		case <-p.answered:
		case <-expired:
			return
		}
	}
}

func (p *pipe) waiting() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.open) > 0
}

// Write sends one whole message.
func (p *pipe) Write(message []byte) (int, error) {
	ids := answeredIDs(message)
	if len(ids) == 1 && ids[0].Raw() == impliedID {
		return len(message), nil
	}
	p.writing.Lock()
	n, err := p.out.Write(message)
	p.writing.Unlock()

	p.mu.Lock()
	for _, id := range ids {
		delete(p.open, id)
	}
	p.mu.Unlock()
	select {
	case p.answered <- struct{}{}:
	default:
	}
	return n, err
}

// Close does not close the streams, which belong to the caller.
func (*pipe) Close() error { return nil }

func answeredIDs(message []byte) (ids []jsonrpc.ID) {
	var batch []json.RawMessage
	if !bytes.HasPrefix(message, []byte("[")) || json.Unmarshal(message, &batch) != nil {
		return []jsonrpc.ID{idOf(message)}
	}
	for _, answer := range batch {
		ids = append(ids, idOf(answer))
	}
	return ids
}

// idOf reads an answer's id without parsing its result, which may be long. The
// SDK writes the id straight after "jsonrpc".
func idOf(message []byte) jsonrpc.ID {
	var head [5]json.Token // { "jsonrpc" "2.0" "id" ID
	tokens := json.NewDecoder(bytes.NewReader(message))
	for i := range head {
		head[i], _ = tokens.Token()
	}
	if head[3] != "id" {
		return jsonrpc.ID{}
	}
	id, _ := jsonrpc.MakeID(head[4]) // the SDK writes only valid ones
	return id
}
