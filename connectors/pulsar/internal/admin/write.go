package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"
)

// CreateTopic creates a topic, with no partitions if their number is 0. One that exists is left as it is.
func (c *Client) CreateTopic(ctx context.Context, topic string, partitions int) error {
	path, content := "/admin/v2/"+topicPath(topic), ""
	if partitions > 0 {
		path, content = path+"/partitions", strconv.Itoa(partitions)
	}
	_, err := call[struct{}](ctx, c, http.MethodPut, path, content)
	if e, ok := errors.AsType[*Error](err); ok && e.Status == http.StatusConflict {
		return nil
	}
	return err
}

// DeleteSubscription removes a subscription from a partition, if it is there. It fails while a consumer is connected.
func (c *Client) DeleteSubscription(ctx context.Context, partition, name string) error {
	// The broker unescapes a subscription's name twice.
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/admin/v2/"+topicPath(partition)+"/subscription/"+escape(escape(name)), "")
	if NotFound(err) {
		return nil
	}
	return err
}
