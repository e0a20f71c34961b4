package relay

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol/checkup"
)

// checkReach asks the public address as Claude's connector would. A firewall
// that blocks AI bots lets the sign-in through and then stops every call.
func checkReach(ctx context.Context, origin string) checkup.Check {
	const name = "public address"
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, origin+mcpPath, http.NoBody)
	var response *http.Response
	if err == nil {
		request.Header.Set("User-Agent", "Claude-User")
		response, err = http.DefaultClient.Do(request)
	}
	if err != nil {
		return checkup.Remark(name, "could not be reached from here: "+err.Error(), "Some hosts cannot reach their own address. Try it from another machine with `holdfast doctor`.")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized || !strings.Contains(response.Header.Get("WWW-Authenticate"), "resource_metadata") {
		return checkup.Fail(name, fmt.Sprintf("answers %s to Claude's connector, where the relay would ask it to sign in", response.Status),
			"Have the proxy or firewall in front of the relay let it through. On Cloudflare, turn off Block AI bots and Bot Fight Mode for this host.")
	}
	return checkup.Pass(name, "lets Claude's connector reach the relay")
}
