package integrations

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

type listArgs struct {
	Server   string `json:"server"`
	Tool     string `json:"tool"`
	Resource string `json:"resource"`
	MaxBytes int    `json:"maxBytes"`
}

func (m *Manager) planList(_ action.Call, args listArgs) (action.Plan, error) {
	var err error
	if args.MaxBytes, err = textBudget(args.MaxBytes); err != nil {
		return action.Plan{}, err
	}
	switch {
	case args.Tool != "" && args.Resource != "", args.Server == "" && args.Tool+args.Resource != "":
		return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "give server, and with it either tool or resource.")
	case args.Server == "":
		return action.Query("servers", m.listServers), nil
	}
	if _, err := m.lookup(args.Server); err != nil {
		return action.Plan{}, err
	}
	return action.Query(strings.TrimSpace(args.Server+" "+args.Tool+args.Resource), func(ctx context.Context) (*protocol.Result, error) {
		s, err := m.server(args.Server)
		if err != nil {
			return nil, err
		}
		return s.list(ctx, args)
	}), nil
}

// listServers starts nothing, and shows no command or address.
func (m *Manager) listServers(context.Context) (*protocol.Result, error) {
	type entry struct {
		Name  string `json:"name"`
		State string `json:"state"`
	}
	entries := []entry{}
	var text strings.Builder
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.configured())) {
		state := "stopped"
		if s := m.servers[name]; s != nil {
			state = s.state()
		}
		entries = append(entries, entry{name, state})
		text.WriteString(name + ": " + state + "\n")
	}
	const hint = "Give server to see its tools; that starts it."
	return protocol.NewResult(struct {
		Servers []entry `json:"servers"`
		Hint    string  `json:"hint"`
	}{entries, hint}, text.String()+hint)
}

func (s *server) list(ctx context.Context, args listArgs) (*protocol.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	c, tools, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	if args.Resource != "" {
		return s.read(ctx, c, args)
	}
	if args.Tool != "" {
		tool, err := s.findTool(tools, args.Tool)
		if err != nil {
			return nil, err
		}
		return s.present(listing{Tools: []toolInfo{describeTool(tool)}}, args.MaxBytes)
	}
	all := listing{Instructions: c.session.InitializeResult().Instructions}
	for _, tool := range tools {
		info := describeTool(tool)
		info.OutputSchema = nil
		all.Tools = append(all.Tools, info)
	}
	if all.Resources, err = c.resources(ctx); err != nil {
		all.Notices = append(all.Notices, "Its resources could not be listed: "+s.describe(err.Error()))
	}
	return s.present(all, args.MaxBytes)
}

func (s *server) read(ctx context.Context, c *connection, args listArgs) (*protocol.Result, error) {
	leave, err := s.admit()
	if err != nil {
		return nil, err
	}
	defer leave()
	answer, err := within(ctx, func() (*mcp.ReadResourceResult, error) {
		return c.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: args.Resource})
	})
	if err != nil {
		return nil, protocol.Errorf(protocol.IntegrationFailed, "%s could not read that resource: %s. integration_list with server alone lists them.",
			s.name, s.describe(c.diagnose(ctx, err)))
	}
	out := output{redactor: s.redactor, budget: args.MaxBytes}
	for _, contents := range answer.Contents {
		out.addResource(contents)
	}
	return out.result()
}

type listing struct {
	Tools        []toolInfo     `json:"tools,omitempty"`
	Resources    []resourceInfo `json:"resources,omitempty"`
	Instructions string         `json:"instructions,omitempty"`
	Notices      []string       `json:"notices,omitempty"`
}

type toolInfo struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

type resourceInfo struct {
	URI         string `json:"uri,omitempty"`
	URITemplate string `json:"uriTemplate,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
}

func describeTool(tool *mcp.Tool) toolInfo {
	info := toolInfo{Name: tool.Name, Description: tool.Description}
	// Both were decoded from JSON, so encoding them cannot fail.
	info.InputSchema, _ = protocol.Marshal(tool.InputSchema)
	if tool.OutputSchema != nil {
		info.OutputSchema, _ = protocol.Marshal(tool.OutputSchema)
	}
	return info
}

func (c *connection) resources(ctx context.Context) ([]resourceInfo, error) {
	if c.offers().Resources == nil {
		return nil, nil
	}
	var infos []resourceInfo
	templates, templatesErr := collect(ctx, c.session.ResourceTemplates(ctx, nil))
	if refusal, ok := errors.AsType[*jsonrpc.Error](templatesErr); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
		templatesErr = nil
	}
	for _, template := range templates {
		infos = append(infos, resourceInfo{URITemplate: template.URITemplate, Name: template.Name, Description: template.Description})
	}
	resources, err := collect(ctx, c.session.Resources(ctx, nil))
	for _, resource := range resources {
		infos = append(infos, resourceInfo{URI: resource.URI, Name: resource.Name, Description: resource.Description})
	}
	return infos, errors.Join(templatesErr, err)
}

// present makes a result of a listing. It drops schemas, and then items, until that fits the budget.
func (s *server) present(l listing, budget int) (*protocol.Result, error) {
	for round := 0; ; round++ {
		raw, err := protocol.Marshal(l)
		if err == nil {
			raw, err = s.redactor.json(raw)
		}
		if err != nil {
			return nil, err
		}
		if len(raw) <= budget || round > 0 && len(l.Tools)+len(l.Resources) == 0 {
			return &protocol.Result{Data: raw, Content: []protocol.Content{{Text: string(raw)}}}, nil
		}
		switch round {
		case 0:
			l.abridge(s.redactor)
			l.Notices = append(l.Notices, "Schemas and long descriptions were left out to fit. Give tool to see one in full, or raise maxBytes.")
		case 1:
			l.Notices = append(l.Notices, "The lists were cut short too.")
			fallthrough
		default:
			if len(l.Resources) > 0 {
				l.Resources = l.Resources[:len(l.Resources)/2]
			} else {
				l.Tools = l.Tools[:len(l.Tools)*3/4]
			}
		}
	}
}

func (l *listing) abridge(r redactor) {
	const description, instructions = 120, 1000
	for i, tool := range l.Tools {
		l.Tools[i] = toolInfo{Name: tool.Name}
		l.Tools[i].Description = clip.Head(r.text(tool.Description), description)
	}
	for i := range l.Resources {
		l.Resources[i].Description = ""
	}
	l.Instructions = clip.Head(r.text(l.Instructions), instructions)
}
