package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/front/uplink"
	"github.com/holdfast/holdfast/device/internal/home/proxy"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/setup/pair"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/visible"
)

// processTimeout is how long a running process has to say how its link is.
const processTimeout = 10 * time.Second

func checkRelay(ctx context.Context, home string) []checkup.Check {
	paired, err := vault.Open(home).Pairing()
	if errors.Is(err, vault.ErrNotPaired) {
		return []checkup.Check{checkup.Remark("relay", "not paired, which `holdfast mcp` and `holdfast up` do not need",
			"To use a relay, run `holdfast pair URL`.")}
	}
	if err != nil {
		return []checkup.Check{checkup.Fail("credential", visible.Line(err.Error()), "If it cannot be mended, run `holdfast pair URL --replace`.")}
	}
	var route proxy.Route
	welcome, err := pair.VerifyRelay(ctx, uplink.Relay{URL: paired.URL, Credential: paired.Token, Proxy: paired.Proxy, OnRoute: func(used proxy.Route) { route = used }})
	problem, troubled := errors.AsType[*pair.Problem](err)
	if troubled && welcome.DeviceID == "" {
		return []checkup.Check{checkup.Fail("relay", problem.Cause, problem.Remedy+".")}
	}
	reached := checkRoute(paired, route)
	if errors.Is(err, pair.ErrUnknownCredential) {
		return append(reached, checkup.Fail("credential", "the relay does not know it: the device was removed, or the relay lost its data",
			"Run `holdfast pair "+paired.URL+"`."))
	}
	versions := checkup.Pass("versions", fmt.Sprintf("both run %s, with link version %d", build.Version(), link.Version))
	if troubled {
		versions = checkup.Fail("versions", problem.Cause, problem.Remedy+".")
	} else if welcome.Build != build.Version() {
		versions = checkup.Remark("versions", fmt.Sprintf("the relay runs %s and this machine %s; they work together", visible.Line(welcome.Build), build.Version()),
			"Upgrade the older one to get every tool.")
	}
	return append(reached, checkup.Pass("credential", "accepted as "+visible.Line(welcome.DeviceID)), versions)
}

// checkRoute reports a relay that has answered, and whether a device without
// this terminal's variables would go the same way.
func checkRoute(paired vault.Pairing, route proxy.Route) []checkup.Check {
	if route.Proxy == nil {
		return []checkup.Check{checkup.Pass("relay", paired.URL+" answers")}
	}
	checks := []checkup.Check{checkup.Pass("relay", visible.Line(paired.URL+" answers, through "+route.String()))}
	if route.Source == proxy.FromVariable && route.Proxy.String() != paired.Proxy {
		checks = append(checks, checkup.Remark("proxy", "the pairing does not have this HTTPS_PROXY, so a device that autostart runs would lack it",
			"Run `holdfast pair "+paired.URL+"` in this terminal to keep it."))
	}
	return checks
}

func checkProcesses(ctx context.Context, home string) []checkup.Check {
	const name = "process"
	clients, err := control.List(ctx, home)
	if err != nil {
		return []checkup.Check{checkup.Fail(name, visible.Line(err.Error()), "Make sure that this user owns "+visible.Line(home)+" and can read it.")}
	}
	var checks []checkup.Check
	serving := false
	for _, client := range clients {
		serving = serving || client.Role == "device"
		who := visible.Line(client.String())
		switch state, err := linkState(ctx, client); {
		case errors.Is(err, context.DeadlineExceeded):
			checks = append(checks, checkup.Fail(name, who+" does not answer", "It may be suspended. Resume it, or end it and start it again."))
		case err != nil:
			checks = append(checks, checkup.Remark(name, who+" could not be asked: "+visible.Line(control.Message(err)), ""))
		case state.Problem:
			checks = append(checks, checkup.Fail(name, who+" is "+visible.Line(state.Text),
				"If the relay answers above, restart the device, and let WebSockets through every proxy on the way."))
		case state.Text != "":
			checks = append(checks, checkup.Pass(name, who+" is "+visible.Line(state.Text)))
		default:
			checks = append(checks, checkup.Pass(name, who+" is running"))
		}
	}
	if _, err := vault.Open(home).Pairing(); err == nil && !serving {
		return append(checks, checkup.Remark(name, "no device is running, so the relay has this machine as offline",
			"Run `holdfast device`, or `holdfast autostart on`."))
	}
	if len(checks) == 0 {
		return []checkup.Check{checkup.Pass(name, "none is running")}
	}
	return checks
}

func linkState(ctx context.Context, client *control.Client) (control.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, processTimeout)
	defer cancel()
	return client.LinkState(ctx)
}
