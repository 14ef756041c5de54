# A GitHub workflow that comments the plan on a pull request, and fails if it is destructive.
# Copy it to .github/workflows, and set the repository's variables that it names. docs/plan.md explains it.
name: Plan

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  id-token: write
  pull-requests: write

jobs:
  plan:
    runs-on: ubuntu-latest
    env:
      CONTROLLER: aga-controller
      MANIFESTS: manifests
      # Give it the same settings as the controller has.
      HAWSER_CLUSTER_NAME: ${{ vars.CLUSTER_NAME }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { path: new, persist-credentials: false }
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { path: base, persist-credentials: false, ref: "${{ github.event.pull_request.base.sha }}" }
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with: { role-to-assume: "${{ vars.PLAN_ROLE_ARN }}", aws-region: "${{ vars.AWS_REGION }}" }
      - name: Install
        env: { IMAGE: "${{ vars.HAWSER_IMAGE }}" }
        run: |
          aws eks update-kubeconfig --name "$HAWSER_CLUSTER_NAME"
          sudo docker cp "$(docker create "$IMAGE"):/usr/local/bin/$CONTROLLER" /usr/local/bin/
      - name: Plan
        env:
          IS_APPROVED: ${{ contains(github.event.pull_request.labels.*.name, 'destructive-ok') }}
        run: |
          # Git keeps no empty folder.
          mkdir -p "new/$MANIFESTS" "base/$MANIFESTS"
          code=0
          "$CONTROLLER" plan -R -f "new/$MANIFESTS" --base "base/$MANIFESTS" --fail-on destructive -o markdown >plan.md || code=$?
          case "$code:$IS_APPROVED" in
            0:* | 2:* | 3:true) ;;
            *) exit "$code" ;;
          esac
      - name: Comment
        if: ${{ !cancelled() && hashFiles('plan.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --body-file plan.md --edit-last --create-if-none
