//go:build unix

package sessions

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"testing"
)

// startPostgres returns the real psql, connected as a superuser so that its
// prompt is "shop=# ". The server only greets it, by PostgreSQL's protocol.
func startPostgres(t *testing.T) notAShell {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		_, _ = io.CopyN(io.Discard, conn, int64(size)-4) // a failure shows as psql's
		var greeting []byte
		for _, message := range []string{"R\x00\x00\x00\x00", "Sserver_version\x0015.0\x00", "Sclient_encoding\x00UTF8\x00", "Sis_superuser\x00on\x00", "ZI"} {
			greeting = append(binary.BigEndian.AppendUint32(append(greeting, message[0]), uint32(len(message)+3)), message[1:]...)
		}
		_, _ = conn.Write(greeting)
		_, _ = io.Copy(io.Discard, conn)
	}()
	command := fmt.Sprintf("psql -X -q 'postgres://admin@%s/shop?sslmode=disable&gssencmode=disable'", listener.Addr())
	return notAShell{"psql", command, `shop=# ?$`, "\\q\n"}
}
