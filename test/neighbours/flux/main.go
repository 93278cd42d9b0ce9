// Command flux does with the manifests on its input what Flux's controllers do, through their library, in the cluster of KUBECONFIG.
// It prints each object that was not as the manifests say.
//
//	flux apply   reconciles them as a Kustomization with `force: true` and `wait: true`
//	flux drift   compares them as a HelmRelease's drift detection does
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 1 || (args[0] != "apply" && args[0] != "drift") {
		return errors.New("give apply or drift")
	}
	log.SetLogger(logr.Discard())
	cluster, err := client.New(config.GetConfigOrDie(), client.Options{})
	if err != nil {
		return err
	}
	objects, err := utils.ReadObjects(os.Stdin)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return errors.New("the input holds no object")
	}
	if err := normalize.UnstructuredList(objects); err != nil {
		return err
	}
	if args[0] == "drift" {
		return drift(ctx, cluster, objects)
	}
	return apply(ctx, cluster, objects)
}

func apply(ctx context.Context, cluster client.Client, objects []*unstructured.Unstructured) error {
	poller := polling.NewStatusPoller(cluster, cluster.RESTMapper(), polling.Options{})
	manager := ssa.NewResourceManager(cluster, poller, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
	manager.SetOwnerLabels(objects, "apps", "flux-system")
	options := ssa.DefaultApplyOptions()
	// With this, Flux deletes an object whose update fails with an error that it takes for an immutable field.
	options.Force = true
	// Flux undoes what was written by a field manager whose name begins with kubectl.
	for _, operation := range []metav1.ManagedFieldsOperationType{metav1.ManagedFieldsOperationApply, metav1.ManagedFieldsOperationUpdate} {
		options.Cleanup.FieldManagers = append(options.Cleanup.FieldManagers, ssa.FieldManager{Name: "kubectl", OperationType: operation})
	}
	changes, err := manager.ApplyAllStaged(ctx, objects, options)
	if err != nil {
		return err
	}
	for _, change := range changes.Entries {
		if change.Action != ssa.UnchangedAction {
			fmt.Println(change)
		}
	}
	return manager.WaitForSet(changes.ToObjMetadataSet(), ssa.WaitOptions{Interval: time.Second, Timeout: 3 * time.Minute})
}

func drift(ctx context.Context, cluster client.Client, objects []*unstructured.Unstructured) error {
	diffs, err := jsondiff.UnstructuredList(ctx, cluster, objects, jsondiff.FieldOwner("helm-controller"))
	for _, diff := range diffs {
		if diff.Type != jsondiff.DiffTypeNone {
			fmt.Println(diff.GroupVersionKind().Kind, diff.GetName(), diff.Type, diff.Patch)
		}
	}
	return err
}
