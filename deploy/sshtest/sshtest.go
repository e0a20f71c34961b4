// Package sshtest gives tests and benchmarks a real OpenSSH server on loopback. It
// logs the current user in with a key, to a home folder of its own.
package sshtest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// Program is where Debian and macOS keep the server, which must be run by its full path.
const Program = "/usr/sbin/sshd"

// Options describe a server.
type Options struct {
	// Shell is the command line of the login shell.
	Shell string
	// Delay is how long the link takes in each direction.
	Delay time.Duration
	// Passphrase, if set, protects the client's key.
	Passphrase string
}

// Server accepts connections, and runs one sshd for each.
type Server struct {
	// Home is the home folder on the far side.
	Home string
	// Config is a file for ssh's -F option, in which the host is called "far".
	Config string

	listener net.Listener
	running  sync.WaitGroup
	sent     tally
	mu       sync.Mutex
	conns    []net.Conn
}

// Start starts a server that keeps its files in dir.
func Start(dir string, opts Options) (*Server, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	for key, passphrase := range map[string]string{"host": "", "user": opts.Passphrase} {
		if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", in(key)).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("make a key: %w: %s", err, out)
		}
	}
	if os.Getuid() == 0 {
		_ = os.MkdirAll("/run/sshd", 0o755) // Debian's service makes it, and sshd says so if it is needed and missing
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Home: in("home"), Config: in("ssh_config"), listener: listener}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	server := fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPrintLastLog no\nPrintMotd no\n"+
		"PermitUserRC no\nLogLevel ERROR\nSetEnv HOME=%s LANG=C.UTF-8\nForceCommand cd && eval \"exec ${SSH_ORIGINAL_COMMAND:-%s}\"\n", in("host"), in("user.pub"), s.Home, opts.Shell)
	client := fmt.Sprintf("Host far\nHostName 127.0.0.1\nPort %s\nIdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n"+
		"UserKnownHostsFile %s\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n", port, in("user"), in("known_hosts"))
	if err := errors.Join(os.Mkdir(s.Home, 0o700), os.WriteFile(in("sshd_config"), []byte(server), 0o600), os.WriteFile(s.Config, []byte(client), 0o600)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.conns = append(s.conns, conn)
			s.mu.Unlock()
			s.running.Go(func() { s.serve(conn, in("sshd_config"), opts.Delay) })
		}
	})
	return s, nil
}

// Command is the line that logs in.
func (s *Server) Command() string { return "ssh -F " + s.Config + " far" }

// Sent returns how many bytes the server has sent on all its connections.
func (s *Server) Sent() int64 { return s.sent.Load() }

// tally counts the bytes that are written to it.
type tally struct{ atomic.Int64 }

func (t *tally) Write(p []byte) (int, error) {
	t.Add(int64(len(p)))
	return len(p), nil
}

// Cut drops every connection.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_ = conn.Close() // it may have ended already
	}
	s.conns = nil
}

// Close stops the server, and waits for its processes.
func (s *Server) Close() {
	_ = s.listener.Close() // it cannot fail the first time
	s.Cut()
	s.running.Wait()
}

// serve runs sshd on one connection. A failure shows as ssh's own.
func (s *Server) serve(conn net.Conn, config string, delay time.Duration) {
	defer func() { _ = conn.Close() }()
	cmd := exec.Command(Program, "-i", "-e", "-f", config)
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if inErr != nil || outErr != nil || cmd.Start() != nil {
		return
	}
	go func() {
		relay(input, conn, delay)
		_ = input.Close()
	}()
	relay(conn, io.TeeReader(output, &s.sent), delay)
	_ = output.Close()
	_ = cmd.Wait()
}

// relay copies until either side ends. Each read is written after the delay.
func relay(to io.Writer, from io.Reader, delay time.Duration) {
	if delay == 0 {
		_, _ = io.Copy(to, from)
		return
	}
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 256)
	go func() {
		defer close(inFlight)
		for {
			data := make([]byte, 16<<10)
			n, err := from.Read(data)
			if inFlight <- (packet{data[:n], time.Now().Add(delay)}); err != nil {
				return
			}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if it has closed, so soon will the other side
	}
}
