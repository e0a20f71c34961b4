package console

import (
	"context"
	"io"
	"unicode/utf8"
)

// The keys that the console reads itself.
const (
	keyInterrupt = 0x03 // Ctrl-C
	keyEnd       = 0x04 // Ctrl-D
	keyBackspace = 0x08
	keyKill      = 0x15 // Ctrl-U
	keyEscape    = 0x1b
	keyDetach    = 0x1d // Ctrl-]
	keyDelete    = 0x7f
)

// keyboard is the only reader of the console's input. The line editor, hidden
// input and attach use it in turn, and none consumes a byte meant for the next.
type keyboard struct {
	chunks  <-chan []byte // closed when the input ends
	pending []byte
	afterCR bool
}

// newKeyboard starts a reader that lasts as long as the input does: a read of a
// terminal cannot be cancelled portably.
func newKeyboard(in io.Reader) *keyboard {
	chunks := make(chan []byte)
	go func() {
		defer close(chunks)
		for {
			chunk := make([]byte, 4096)
			n, err := in.Read(chunk)
			if n > 0 {
				chunks <- chunk[:n]
			}
			if err != nil {
				return
			}
		}
	}()
	return &keyboard{chunks: chunks}
}

// fill waits until something is pending. It drops the LF of a CRLF that ended a line.
func (k *keyboard) fill(ctx context.Context) error {
	for {
		if len(k.pending) > 0 && k.afterCR && k.pending[0] == '\n' {
			k.pending, k.afterCR = k.pending[1:], false
		}
		if len(k.pending) > 0 {
			k.afterCR = false
			return nil
		}
		select {
		case chunk, open := <-k.chunks:
			if !open {
				return io.EOF
			}
			k.pending = chunk
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// key returns the next byte of a line. Ctrl-C gives errCancelled.
func (k *keyboard) key(ctx context.Context) (byte, error) {
	if err := k.fill(ctx); err != nil {
		return 0, err
	}
	key := k.pending[0]
	k.pending, k.afterCR = k.pending[1:], key == '\r'
	if key == keyInterrupt {
		return 0, errCancelled
	}
	return key, nil
}

// discard drops what has been typed ahead.
func (k *keyboard) discard() {
	for {
		k.pending = nil
		select {
		case _, open := <-k.chunks:
			if !open {
				return
			}
		default:
			return
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

// raw reads the input as it is.
func (k *keyboard) raw(ctx context.Context) io.Reader {
	return readerFunc(func(buffer []byte) (int, error) {
		err := k.fill(ctx)
		n := copy(buffer, k.pending)
		k.pending = k.pending[n:]
		return n, err
	})
}

// editing feeds a line editor a byte at a time, so that it cannot read past the
// end of its line.
func (k *keyboard) editing(ctx context.Context) io.Reader {
	return readerFunc(func(buffer []byte) (int, error) {
		for {
			key, err := k.key(ctx)
			switch {
			case err != nil:
				return 0, err
			case len(buffer) == 0:
				return 0, io.ErrShortBuffer // an escape sequence that never ends
			case key == keyEscape && len(k.pending) == 0:
				continue // the Escape key, after which the editor would swallow a letter
			}
			buffer[0] = key
			return 1, nil
		}
	})
}

// hiddenLine reads a line as a password prompt does: every byte but the editing
// keys is kept, where the line editor would drop tabs and cut long lines.
func (k *keyboard) hiddenLine(ctx context.Context) ([]byte, error) {
	var line []byte
	for {
		key, err := k.key(ctx)
		switch {
		case err != nil, key == keyEnd:
			clear(line)
			return nil, errCancelled
		case key == '\r', key == '\n':
			return line, nil
		case key == keyBackspace, key == keyDelete:
			_, size := utf8.DecodeLastRune(line)
			line = line[:len(line)-size]
		case key == keyKill:
			line = line[:0]
		default:
			line = append(line, key)
		}
	}
}
