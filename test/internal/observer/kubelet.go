package observer

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kubelet makes the API calls that the controllers and a kubelet would. No container runs, and no
// time passes: an exit's time is written as if it had.
type Kubelet struct{ Client client.Client }

// Deploy creates a Deployment and its ReplicaSet.
func (k Kubelet) Deploy(ctx context.Context, deployment *appsv1.Deployment) (*appsv1.ReplicaSet, error) {
	if err := k.Client.Create(ctx, deployment); err != nil {
		return nil, err
	}
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: ownedBy(deployment, "Deployment", deployment.ObjectMeta),
		Spec:       appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: *deployment.Spec.Template.DeepCopy()},
	}
	return replicaSet, k.Client.Create(ctx, replicaSet)
}

func ownedBy(owner client.Object, kind string, template metav1.ObjectMeta) metav1.ObjectMeta {
	template = *template.DeepCopy()
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-", Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}
}

// Run creates a pod of the ReplicaSet and reports it running.
func (k Kubelet) Run(ctx context.Context, replicaSet *appsv1.ReplicaSet, edits ...func(*corev1.Pod)) (*corev1.Pod, error) {
	template := replicaSet.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: ownedBy(replicaSet, "ReplicaSet", template.ObjectMeta), Spec: template.Spec}
	pod.Spec.NodeName = "node"
	for _, edit := range edits {
		edit(pod)
	}
	if err := k.Client.Create(ctx, pod); err != nil {
		return nil, err
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime, pod.Status.PodIP, pod.Status.HostIP = corev1.PodRunning, &now, "10.1.2.3", "10.0.0.1"
	for _, condition := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, ImageID: container.Image, ContainerID: "containerd://" + string(pod.UID), Ready: true,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	return pod, k.Client.Status().Update(ctx, pod)
}

// Terminate deletes the pod and refreshes it.
func (k Kubelet) Terminate(ctx context.Context, pod *corev1.Pod) error {
	if err := k.Client.Delete(ctx, pod); err != nil {
		return err
	}
	return k.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
}

// Exit reports that a terminating pod's containers exited so long after its deletion, and removes the pod.
func (k Kubelet) Exit(ctx context.Context, pod *corev1.Pod, after time.Duration, code int32) error {
	finished := pod.DeletionTimestamp.Add(after - time.Duration(*pod.DeletionGracePeriodSeconds)*time.Second)
	pod.Status.Phase = corev1.PodSucceeded
	if code != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	for i := range pod.Status.ContainerStatuses {
		exit := &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(finished)}
		pod.Status.ContainerStatuses[i].State = corev1.ContainerState{Terminated: exit}
	}
	if err := k.Client.Status().Update(ctx, pod); err != nil {
		return err
	}
	return k.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))
}
