// Package webhook turns an AdmissionReview into a patch or a denial. A Deployment's pod passes through it like this:
//
//  1. When someone applies the Deployment, /validate judges its pod template. A value that is too short is denied
//     here, where a person sees the message. The Deployment is never changed.
//  2. When the controller creates a pod, /mutate decodes only the fields that the policy reads, gathers the rest from
//     the caches, and patches the pod. It is called for every pod, because the annotations may be on an owner.
//  3. The patch records what the author had written. If another webhook then changes the pod, /mutate is called again
//     and plans from that record, so a sidecar gives the same result whether it is injected before or after.
//  4. /validate sees the finished pod only if a person created it or its namespace is strict. Elsewhere a label such as
//     pod-template-hash spares it the match conditions, each of which costs the API server a conversion of the whole
//     pod. If a person's pod has such a label, /mutate gives the denial instead.
package webhook
