// Package transfer moves whole files into and out of roots, in flat memory.
package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/publicnet"
)

const (
	// MaxBytes is the largest download.
	MaxBytes = 2 << 30
	// stallTimeout ends a download on which nothing arrives.
	stallTimeout = 20 * time.Second
	maxRedirects = 5
)

// Fetcher downloads from public https addresses. It uses no proxy, which would
// hide the address from the check. The zero value uses the real network.
type Fetcher struct {
	// Lookup and Dial replace the system's. Dial is given a checked IP address.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
	TLS    *tls.Config
	// Limit replaces MaxBytes.
	Limit int64
}

// CheckURL refuses what Open would, as far as can be told without a lookup.
func CheckURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		return nil, protocol.Errorf(protocol.Forbidden, "a download must come from an https URL with no user name. Pass the file as the chat provides it.")
	}
	return parsed, nil
}

// Open starts a download. Reading fails if it is cut short, stalls or passes the
// limit. No error repeats the URL, whose query is a credential.
func (f Fetcher) Open(ctx context.Context, address string) (io.ReadCloser, error) {
	if _, err := CheckURL(address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	d := &download{ctx: ctx, cancel: cancel, limit: f.Limit}
	if d.limit == 0 {
		d.limit = MaxBytes
	}
	d.stall = time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %v", stallTimeout)) })
	if err := d.start(f.client(), address); err != nil {
		err = d.explain(err)
		d.Close()
		return nil, err
	}
	return d, nil
}

func (f Fetcher) client() *http.Client {
	return &http.Client{
		Transport: &http.Transport{DialContext: f.dial, TLSClientConfig: f.TLS, DisableKeepAlives: true, DisableCompression: true},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects {
				return errors.New("too many redirects")
			}
			next.Header.Del("Referer")
			_, err := CheckURL(next.URL.String())
			return err
		},
	}
}

func (f Fetcher) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := publicnet.Dialer{Lookup: f.Lookup, Dial: f.Dial}.DialContext(ctx, network, address)
	if errors.Is(err, publicnet.ErrNotPublic) {
		host, _, _ := net.SplitHostPort(address)
		return nil, protocol.Errorf(protocol.Forbidden, "%.100s is not a public address. Fetch it in a terminal if that is meant.", host)
	}
	return conn, err
}

type download struct {
	ctx         context.Context
	cancel      context.CancelCauseFunc
	stall       *time.Timer
	body        io.ReadCloser
	read, limit int64
}

func (d *download) start(client *http.Client, address string) error {
	request, err := http.NewRequestWithContext(d.ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request) //nolint:bodyclose // Close does
	if err != nil {
		return err
	}
	d.body = response.Body
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d, so the link may have expired", response.StatusCode)
	}
	if response.ContentLength > d.limit {
		return d.tooLarge()
	}
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	d.stall.Reset(stallTimeout)
	n, err := d.body.Read(p)
	d.stall.Stop()
	if d.read += int64(n); d.read > d.limit {
		return 0, d.tooLarge()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.explain(err)
	}
	return n, err
}

func (d *download) Close() error {
	d.stall.Stop()
	d.cancel(nil)
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}

func (d *download) tooLarge() error {
	return protocol.Errorf(protocol.Capacity, "the file is over the limit of %d bytes, and was not saved. Fetch it in a terminal.", d.limit)
}

func (d *download) explain(err error) error {
	if coded, ok := errors.AsType[*protocol.Error](err); ok {
		return coded
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if cause := context.Cause(d.ctx); cause != nil {
		err = cause
	}
	return protocol.Errorf(protocol.TransferFailed, "the download failed, and no file was saved: %v. Attach the file again and retry.", err)
}
