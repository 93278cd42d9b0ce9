package rollout

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// watch calls see with every version of the objects until ctx ends. It returns once see has had the present ones.
func watch[T runtime.Object](ctx context.Context, source *cache.ListWatch, example T, see func(object T, gone bool)) error {
	// An informer retries for ever, so a missing permission has to be found first.
	if _, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return err
	}
	trial, err := source.WatchWithContext(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	trial.Stop()

	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    example,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { see(object.(T), false) },
			UpdateFunc: func(_, object any) { see(object.(T), false) },
			DeleteFunc: func(object any) {
				if tombstone, stale := object.(cache.DeletedFinalStateUnknown); stale {
					object = tombstone.Obj
				}
				see(object.(T), true)
			},
		},
	})
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return fmt.Errorf("starting a watch: %w", context.Cause(ctx))
	}
	return nil
}
