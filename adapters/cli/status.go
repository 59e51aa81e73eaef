package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type statusCommand struct{ remote }

func (*statusCommand) Help() string {
	return help("For admins and auditors. It exits with 1 with no leader, after a restore, or when the node has a problem.", "belfry status")
}

func (c *statusCommand) Run(ctx context.Context, server *client.Client) error {
	cluster, err := server.Cluster(ctx)
	if err != nil {
		return err
	}
	err = c.show(cluster, func() {
		details("Server", server.URL(), "Leader", cmp.Or(cluster.Leader, "none"), "Log", counted(int64(cluster.Seq), "message"))
		fmt.Println()
		listing[api.Node]{columns: "NODE,ROLES,LAG,QUEUES,JAVA,RUNNING", row: nodeRow, empty: "No node has been heard from."}.table(cluster.Nodes)
		if len(cluster.Queues) > 0 {
			fmt.Println()
			queueListing.table(cluster.Queues)
		}
	})
	switch {
	case cluster.Restored:
		return errors.New("the server was restored, and starts no run until 'belfry release'")
	case cluster.Leader == "":
		return errors.New("no node is scheduling")
	case len(cluster.Problems) > 0:
		return errors.New(strings.Join(cluster.Problems, "; "))
	}
	return err
}

func nodeRow(n api.Node) []string {
	row := []string{n.Name, strings.Join(n.Roles, ","), fmt.Sprint(n.Lag), "", "", ""}
	if n.Leader {
		row[0] += " (leader)"
	}
	if slices.Contains(n.Roles, "executor") {
		row[3], row[4], row[5] = cmp.Or(strings.Join(n.Queues, ","), "all"), "no", fmt.Sprint(n.Running)
	}
	if n.Java {
		row[4] = "yes"
	}
	return row
}

type consoleCommand struct{ remote }

func (*consoleCommand) Help() string {
	return help("Whoever opens the link is logged in as you, so do not pass it on.", "belfry console")
}

func (c *consoleCommand) Run(ctx context.Context, server *client.Client) error {
	link, err := server.ConsoleLink(ctx)
	if err != nil {
		return err
	}
	return c.show(link, func() {
		say("%s", link.URL)
		note("Open it in a browser. It expires %s.", howFar(link.ExpiresAt))
	})
}
