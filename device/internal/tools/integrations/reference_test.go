package integrations

import (
	"bufio"
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol"
)

// reference finds the MCP project's own test server, from npm.
func reference(t *testing.T) (node, script string) {
	t.Helper()
	need.NoWine(t, "the reference server runs on Linux's Node, which Wine cannot start")
	return need.Program(t, "node"),
		filepath.Join(need.Path(t, "HOLDFAST_TEST_NODE_MODULES"), "@modelcontextprotocol", "server-everything", "dist", "index.js")
}

func TestReferenceServerByStdio(t *testing.T) {
	node, script := reference(t)
	t.Setenv("PASSED_ON", "opensesame")
	t.Setenv("KEPT_BACK", "private")
	f := setUp(t, servers{"ref": {Command: node, Args: []string{script, "stdio"}, Env: map[string]string{"KEY": "${env:PASSED_ON}"}}})
	exercise(t, f)
	environment := f.call("ref", "get-env", "").says(`"KEY": "[redacted]"`, `"PATH"`).String()
	if strings.Contains(environment, "KEPT_BACK") || strings.Contains(environment, "opensesame") {
		t.Error(environment)
	}
}

func TestReferenceServerByURL(t *testing.T) {
	t.Parallel()
	node, script := reference(t)
	// Left alone, it would listen on every interface, at a fixed port.
	const onLoopback = `data:text/javascript,import{Server}from"node:net";const listen=Server.prototype.listen;` +
		`Server.prototype.listen=function(){return listen.call(this,0,"127.0.0.1",()=>console.log("port="+this.address().port))}`
	command := exec.Command(node, "--import", onLoopback, script, "streamableHttp")
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port="); ok {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			exercise(t, setUp(t, servers{"ref": config.Integration{URL: "http://127.0.0.1:" + port + "/mcp"}}))
			return
		}
	}
	t.Fatal("the reference server did not start")
}

func exercise(t *testing.T, f *fixture) {
	t.Helper()
	f.list(`{"server":"ref"}`).says(`"name":"echo"`, "inputSchema", `"uri":"demo://`, "uriTemplate")
	f.list(`{"server":"ref","tool":"get-structured-content"}`).says("outputSchema")
	f.list(`{"server":"ref","resource":"demo://resource/dynamic/text/1"}`).says("Resource 1")
	f.list(`{"server":"ref","resource":"demo://absent"}`).is(sent, protocol.IntegrationFailed)
	if echo := f.run(protocol.IntegrationCall, `{"server":"ref","tool":"echo","arguments":{"message":"<héllo>"}}`).text(); echo != "Echo: <héllo>" {
		t.Errorf("echo gave %q", echo)
	}
	f.run(protocol.IntegrationCall, `{"server":"ref","tool":"get-structured-content","arguments":{"location":"Chicago"}}`).says(`"structured":{`, "temperature")
	f.call("ref", "get-sum", "").is(sent, protocol.IntegrationFailed)
	image := f.call("ref", "get-tiny-image", "").says(`"images":1`).Result.Content[1]
	if image.MIMEType != "image/png" || !bytes.HasPrefix(image.Image, []byte("\x89PNG")) {
		t.Errorf("image: %s %.8q", image.MIMEType, image.Image)
	}
}
