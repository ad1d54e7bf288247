// The least that a gateway on mcp-go does: it lists one upstream's tools, and passes their calls on.
//
//	go-peer PORT URL
//	go-peer PORT COMMAND [ARGS...]
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func connect(target string, args []string) (*client.Client, error) {
	if !strings.HasPrefix(target, "http://") {
		return client.NewStdioMCPClient(target, nil, args...)
	}
	// Go keeps only two idle connections for each host, and would open a new one for most calls.
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 64
	return client.NewStreamableHttpClient(target)
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	upstream := must(connect(os.Args[2], os.Args[3:]))
	if err := upstream.Start(ctx); err != nil {
		log.Fatal(err)
	}
	greeting := mcp.InitializeRequest{}
	greeting.Params.ProtocolVersion = mcp.LATEST_PROTOCOL_VERSION
	greeting.Params.ClientInfo = mcp.Implementation{Name: "go-peer", Version: "1.0.0"}
	must(upstream.Initialize(ctx, greeting))

	gateway := server.NewMCPServer("go-peer", "1.0.0")
	for _, tool := range must(upstream.ListTools(ctx, mcp.ListToolsRequest{})).Tools {
		gateway.AddTool(tool, func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			call.Header = nil
			return upstream.CallTool(ctx, call)
		})
	}
	log.Fatal(server.NewStreamableHTTPServer(gateway).Start("127.0.0.1:" + os.Args[1]))
}
