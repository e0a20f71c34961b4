package pair

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/holdfast/holdfast/device/internal/front/uplink"
	"github.com/holdfast/holdfast/device/internal/home/proxy"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/visible"
)

// ErrUnknownCredential means that a relay answered, and refused the credential.
var ErrUnknownCredential = errors.New("the relay does not know this credential")

// A Problem is why a relay cannot be used, and what to do about it.
type Problem struct{ Cause, Remedy string }

func (p *Problem) Error() string { return p.Cause + ". " + p.Remedy }

// Verify asks a relay whose credential this is, without disturbing a device
// that is using it. Its error is ErrUnknownCredential or a *Problem. The
// Welcome is set if the relay knew the credential, even if the versions differ.
func Verify(ctx context.Context, url, credential string) (link.Welcome, error) {
	return VerifyRelay(ctx, uplink.Relay{URL: url, Credential: credential})
}

// VerifyRelay is Verify with a say in how the relay is reached.
func VerifyRelay(ctx context.Context, relay uplink.Relay) (link.Welcome, error) {
	url := relay.URL
	welcome, err := relay.Check(ctx)
	if refusal, refused := errors.AsType[*link.Refusal](err); refused && (refusal.Reason == link.ReasonRevoked || refusal.Reason == link.ReasonUnknown) {
		return link.Welcome{}, ErrUnknownCredential
	}
	if err != nil {
		return link.Welcome{}, explain(url, err)
	}
	return welcome, checkVersion(url, welcome.Version)
}

func checkVersion(url string, version int) error {
	if version == link.Version {
		return nil
	}
	remedy := "Upgrade the relay"
	if version > link.Version {
		remedy = "Upgrade Holdfast on this machine: " + url + "/install.ps1 and /install.sh fetch the relay's own version"
	}
	return &Problem{fmt.Sprintf("the relay speaks link version %d, and this machine version %d", version, link.Version), remedy}
}

func explain(url string, err error) error {
	problem := func(cause, remedy string) error {
		return &Problem{fmt.Sprintf("%s %s (%s)", url, cause, visible.Line(err.Error())), remedy}
	}
	if failure, ok := errors.AsType[*proxy.Error](err); ok {
		return &Problem{visible.Line(url + " is behind " + failure.Route.String() + ", which " + failure.Reason), failure.Remedy}
	}
	switch {
	case is[*net.DNSError](err):
		return problem("was not found", "Check the address's spelling, and this machine's connection. If this network needs a proxy, set HTTPS_PROXY")
	case is[*tls.CertificateVerificationError](err):
		return problem("has a TLS certificate that this machine does not trust",
			"Check the address and this machine's clock. If a proxy inspects HTTPS here, add its root certificate to the system's store")
	case errors.Is(err, http.ErrSchemeMismatch), is[tls.RecordHeaderError](err):
		return problem("does not speak TLS", "Use the relay's public https address, or http:// for a relay on this machine")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return problem("did not answer in time", "Check that the relay is running. If this network needs a proxy, set HTTPS_PROXY")
	case is[*os.SyscallError](err):
		return problem("takes no connection", "Check the address and port, and that the relay is running")
	case is[*link.Refusal](err):
		return problem("cannot serve just now", "Try again in a moment")
	}
	return problem("does not answer as a Holdfast relay", "Check that the address is the relay's HOLDFAST_URL, and that the relay is running behind its proxy")
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
