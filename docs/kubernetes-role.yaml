# All that tinny needs in the one namespace that it uses. kubernetes.md says how to grant it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tinny
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, patch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list]
