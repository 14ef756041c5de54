// Runs the unmodified suite through its public options, with connections that lead to cloudsim's load balancers.
package suite

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/net/websocket"
	"sigs.k8s.io/gateway-api/conformance"
	"sigs.k8s.io/gateway-api/conformance/tests"
	"sigs.k8s.io/gateway-api/conformance/utils/kubernetes"
	"sigs.k8s.io/gateway-api/conformance/utils/roundtripper"
)

var (
	cloudsim = flag.String("cloudsim", "", "The simulator's URL")
	names    = flag.Bool("names", false, "List the tests, and run none")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !*names {
		m.Run()
		return
	}
	for _, test := range tests.ConformanceTests {
		fmt.Println(test.ShortName)
	}
}

func TestConformance(t *testing.T) {
	options := conformance.DefaultOptions(t)
	options.RoundTripper = &roundtripper.DefaultRoundTripper{TimeoutConfig: options.TimeoutConfig, CustomDialContext: dial}
	options.WebSocketDialer = webSocketDialer{}

	// The suite's own flag takes only one name, and ignores the class's features.
	for _, test := range tests.ConformanceTests {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), test.ShortName) {
			options.SkipTests = append(options.SkipTests, test.ShortName)
		}
	}
	// The suite reads the class's features before it waits for the class.
	kubernetes.GWCMustHaveAcceptedConditionTrue(t, options.Client, options.TimeoutConfig, options.GatewayClassName)
	conformance.RunConformanceWithOptions(t, options)
}

// Stands in for the internet: it connects to the port on loopback where the listener at this address serves.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	var truth struct {
		LoadBalancers []struct {
			Address string
			Spec    struct{ Name string }
		}
	}
	if err := inspect(ctx, "truth", &truth); err != nil {
		return nil, err
	}
	for _, balancer := range truth.LoadBalancers {
		if balancer.Address != host {
			continue
		}
		var ports map[string]int
		if err := inspect(ctx, "stackit/load-balancers/"+balancer.Spec.Name+"/ports", &ports); err != nil {
			return nil, err
		}
		if local, ok := ports[port]; ok {
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+strconv.Itoa(local))
		}
	}
	return nil, fmt.Errorf("no load balancer listens on %s", address)
}

func inspect(ctx context.Context, path string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, *cloudsim+"/_sim/"+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/_sim/%s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

type webSocketDialer struct{}

func (webSocketDialer) Dial(url, protocol, origin string) (*websocket.Conn, error) {
	config, err := websocket.NewConfig(url, origin)
	if err != nil {
		return nil, err
	}
	if protocol != "" {
		config.Protocol = []string{protocol}
	}
	connection, err := dial(context.Background(), "tcp", config.Location.Host)
	if err != nil {
		return nil, err
	}
	client, err := websocket.NewClient(config, connection)
	if err != nil {
		connection.Close()
	}
	return client, err
}
