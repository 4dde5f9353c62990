/** The footer's files are fetched now, so that its links still work once the server has gone. */
export function keepFooterFiles(): void {
  for (const link of document.querySelectorAll<HTMLAnchorElement>('footer a')) void keep(link).catch(() => {})
}

async function keep(link: HTMLAnchorElement): Promise<void> {
  const response = await fetch(link.href)
  if (!response.ok) return
  if (link.hasAttribute('download')) link.download = link.getAttribute('href')!
  link.href = URL.createObjectURL(await response.blob())
}
