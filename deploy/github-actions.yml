# Copy this to .github/workflows/access.yml in the repository that holds regrant.yaml. It needs:
#   the variables REGRANT_GIT and REGRANT_REV: the repository and the commit to install regrant from
#   an environment `production` with the secret DATABASE_URL, and any others that the policy names
name: Access

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions: {}

jobs:
  regrant:
    # A fork's pull request gets no secrets.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    environment: production
    timeout-minutes: 30
    # Applies run one at a time, and none is cancelled half-way.
    concurrency: access-${{ github.event_name }}-${{ github.ref }}
    permissions:
      actions: read
      contents: read
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/regrant
          key: regrant-${{ runner.os }}-${{ vars.REGRANT_REV }}
      - name: Install regrant
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          GIT: ${{ vars.REGRANT_GIT }}
          REV: ${{ vars.REGRANT_REV }}
        run: cargo install --locked --git "$GIT" --rev "$REV" regrant

      - name: Plan
        id: plan
        if: github.event_name == 'pull_request'
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        run: regrant plan --format markdown --out plan.json > plan.md
      - name: Comment the plan, even one that was refused
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }}
        env:
          NUMBER: ${{ github.event.number }}
        run: test ! -s plan.md || gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
      - uses: actions/upload-artifact@v4
        if: github.event_name == 'pull_request'
        with:
          name: plan
          path: plan.json

      - name: Fetch the plan that was reviewed
        if: github.event_name == 'push'
        run: |
          head=$(gh api "repos/$GH_REPO/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // empty')
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --commit "${head:?no pull request has this commit}" \
            --event pull_request --status success --limit 1 --json databaseId --jq '.[].databaseId')
          gh run download "${run:?the pull request has no plan}" --name plan --dir "$RUNNER_TEMP"
      - name: Apply it, unless it is stale
        id: apply
        if: github.event_name == 'push'
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        run: regrant apply "$RUNNER_TEMP/plan.json" --yes --format json > record.json
      - uses: actions/upload-artifact@v4
        if: ${{ always() && steps.apply.outcome != 'skipped' }}
        with:
          name: record
          path: record.json

      - name: Fail on drift
        if: github.event_name == 'schedule'
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        run: regrant plan --exit-code --format markdown >> "$GITHUB_STEP_SUMMARY"
