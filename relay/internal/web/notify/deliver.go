package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/publicnet"
)

const (
	attemptTimeout = 8 * time.Second
	webhookID      = "webhook"
)

// retryDelays come before the further attempts at a failure that may pass.
var retryDelays = []time.Duration{5 * time.Second, 30 * time.Second, 2 * time.Minute}

// CheckWebhook says what is wrong with a Config.Webhook, without repeating it.
func CheckWebhook(address string) error {
	if u, err := url.Parse(address); address != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "") {
		return errors.New("HOLDFAST_NOTIFY_URL is not an http or https URL. Give one such as https://ntfy.sh/YOUR-TOPIC, or leave it unset")
	}
	return nil
}

// statusError is an answer other than success.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

// deliver sends a message everywhere at once, and returns when each has it or has failed.
func (n *Notifier) deliver(ctx context.Context, m message, retries []time.Duration) {
	var all sync.WaitGroup
	defer all.Wait()
	if n.config.Webhook != "" {
		all.Go(func() {
			n.note(webhookID, post(ctx, http.DefaultTransport, retries, func(ctx context.Context) (*http.Request, error) { return n.webhookRequest(ctx, m) }))
		})
	}
	body, _ := json.Marshal(m) // it always encodes
	for id, to := range n.browsers.All() {
		all.Go(func() {
			sender, err := n.pushSender()
			if err == nil {
				err = post(ctx, n.config.Push, retries, func(ctx context.Context) (*http.Request, error) {
					return sender.Request(ctx, to.Subscription, body, cmp.Or(wordings[m.Kind].life, time.Minute))
				})
			}
			if errors.Is(err, statusError(http.StatusGone)) || errors.Is(err, statusError(http.StatusNotFound)) {
				n.config.Log.Info("a browser no longer takes notifications", "browser", to.Name)
				err = n.Remove(id)
			}
			n.note(id, err)
		})
	}
}

// webhookRequest is plain text, with the headers that ntfy reads.
func (n *Notifier) webhookRequest(ctx context.Context, m message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.config.Webhook, strings.NewReader(m.Title+". "+m.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	request.Header.Set("Title", "Holdfast")
	request.Header.Set("Click", n.config.URL+m.Path)
	request.Header.Set("Holdfast-Kind", string(m.Kind))
	return request, nil
}

func post(ctx context.Context, transport http.RoundTripper, retries []time.Duration, build func(context.Context) (*http.Request, error)) error {
	for {
		err := attempt(ctx, transport, build)
		status, answered := errors.AsType[statusError](err)
		final := err == nil || errors.Is(err, publicnet.ErrNotPublic) || answered && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
		if final || len(retries) == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retries[0]):
			retries = retries[1:]
		}
	}
}

// attempt follows no redirect. Its error never has the URL, whose path is a secret.
func attempt(ctx context.Context, transport http.RoundTripper, build func(context.Context) (*http.Request, error)) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var response *http.Response
	request, err := build(ctx)
	if err == nil {
		response, err = client.Do(request)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return statusError(response.StatusCode)
	}
	return nil
}

// note keeps how a delivery went, for the owner's page.
func (n *Notifier) note(id string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if delete(n.problems, id); err != nil && n.life.Err() == nil {
		n.problems[id] = err.Error()
		n.config.Log.Warn("a notification was not delivered", "to", id, "error", err)
	}
}
