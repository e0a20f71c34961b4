package localrpc

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"

	"github.com/holdfast/holdfast/protocol"
)

// ErrGone means that the server has stopped, or hung up before its answer was whole.
var ErrGone = errors.New("the Holdfast process has stopped")

// Client sends requests to one server. It never sends one twice.
type Client struct {
	dial      func(context.Context) (net.Conn, error)
	transport *http.Transport
}

// DialError means that no connection was made, so the request was not sent.
type DialError struct{ Err error }

func (e DialError) Error() string { return e.Err.Error() }
func (e DialError) Unwrap() error { return e.Err }

// NewClient makes a client that keeps up to idle connections open between
// requests. One that keeps any must be closed.
func NewClient(dial func(context.Context) (net.Conn, error), idle int) *Client {
	return &Client{dial, &http.Transport{
		DisableKeepAlives: idle == 0, MaxIdleConnsPerHost: idle, DisableCompression: true, ReadBufferSize: readBufferBytes,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial(ctx)
			if err != nil {
				return nil, DialError{err}
			}
			watched := &watchedConn{Conn: conn}
			watched.open, watched.noteClosed = context.WithCancel(context.Background())
			return watched, nil
		},
	}}
}

// watchedConn has a context that ends when the transport closes it.
type watchedConn struct {
	net.Conn
	open       context.Context
	noteClosed context.CancelFunc
}

func (c *watchedConn) Close() error {
	c.noteClosed()
	return c.Conn.Close()
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Call sends a request and decodes its answer. No answer gives the zero R.
func Call[R, A any](ctx context.Context, client *Client, name string, args A) (answer R, err error) {
	line, err := encodeArguments(args)
	if err != nil {
		return answer, err
	}
	reply, err := client.send(ctx, name, bytes.NewReader(line))
	if err != nil {
		return answer, err
	}
	defer reply.Close()
	raw, err := io.ReadAll(reply)
	if err == nil && len(raw) > 0 {
		err = json.Unmarshal(raw, &answer)
	}
	return answer, err
}

// Stream is an open request. One goroutine may read while another writes.
type Stream struct {
	// Reader gives the output, then io.EOF or the error that ended it.
	io.Reader
	// Writer sends further input.
	io.Writer
	close func()
}

// Open starts a stream, which lasts until ctx ends or it is closed. The
// handler's error, or a refusal, comes from Read.
func Open[A any](ctx context.Context, client *Client, name string, args A) (*Stream, error) {
	line, err := encodeArguments(args)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	input, writer := io.Pipe()
	// The transport waits for its read of the input before it reports a failure,
	// so the input must end with the request or with its connection.
	endInput := func() { input.Close() }
	context.AfterFunc(ctx, endInput)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		context.AfterFunc(got.Conn.(*watchedConn).open, endInput)
	}})
	reply, err := client.send(ctx, name, io.MultiReader(bytes.NewReader(line), input))
	if err != nil {
		cancel()
		return nil, err
	}
	return &Stream{Reader: reply, Writer: writer, close: func() {
		cancel()
		reply.Close()
	}}, nil
}

// Close ends the stream.
func (s *Stream) Close() error {
	s.close()
	return nil
}

func encodeArguments[A any](args A) ([]byte, error) {
	line, err := protocol.Marshal(args)
	if err == nil && len(line) >= MaxArgumentBytes {
		err = errTooLarge
	}
	return append(line, '\n'), err
}

func newRequest(ctx context.Context, name string, body io.Reader) (*http.Request, error) {
	return http.NewRequestWithContext(ctx, http.MethodPost, "http://holdfast/"+url.PathEscape(name), body)
}

func (c *Client) send(ctx context.Context, name string, body io.Reader) (reply, error) {
	request, err := newRequest(ctx, name, body)
	if err != nil {
		return reply{}, err
	}
	request.Header["User-Agent"] = nil
	response, err := c.transport.RoundTrip(request) //nolint:bodyclose // The reply closes it.
	if err != nil {
		return reply{}, explain(ctx, err)
	}
	return reply{ctx, response}, nil
}

// reply reads a response's body, and ends with the error in its trailer.
type reply struct {
	ctx      context.Context
	response *http.Response
}

func (r reply) Close() error { return r.response.Body.Close() }

func (r reply) Read(buffer []byte) (int, error) {
	n, err := r.response.Body.Read(buffer)
	if err == nil {
		return n, nil
	}
	if !errors.Is(err, io.EOF) {
		return n, explain(r.ctx, err)
	}
	encoded := r.response.Trailer.Get(errorTrailer)
	if encoded == "" {
		return n, io.EOF
	}
	failure, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return n, err
	}
	return n, decodeError(failure)
}

// explain turns a failure of the transport into what it means to the caller.
func explain(ctx context.Context, err error) error {
	if unsent, ok := errors.AsType[DialError](err); ok {
		return unsent
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("no answer: %w", err)
	}
	if strings.Contains(err.Error(), "malformed HTTP") {
		return errors.New("the process is from another release of Holdfast. Restart it")
	}
	return ErrGone
}
