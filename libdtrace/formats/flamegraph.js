// Hover, zoom and search for a flame graph. Names are only ever read and written as text.
'use strict';

const byId = id => document.getElementById(id);
const frames = new Map(Array.from(byId('frames').children, node => {
	const title = node.firstChild.textContent;
	const start = Number(node.dataset.start);

	return [node, {
		node, title, start,
		name: title.slice(0, title.lastIndexOf(' (')),
		end: start + Number(node.dataset.weight),
		y: Number(node.getAttribute('y')),
	}];
}));
// A frame comes after those that it calls, so the last is the root.
const root = frames.get(byId('frames').lastElementChild);
const frameAt = event => frames.get(event.target.closest('svg'));
let focused = root;

function zoom(focus) {
	const scale = 100 / (focus.end - focus.start);
	const pixels = byId('frames').width.baseVal.value / 100;

	focused = focus;
	for (const frame of frames.values()) {
		const start = Math.max(frame.start, focus.start);
		const width = (Math.min(frame.end, focus.end) - start) * scale;

		frame.node.classList.toggle('hidden', width <= 0);
		if (width <= 0)
			continue;
		frame.node.classList.toggle('below', frame.y > focus.y);
		frame.node.setAttribute('x', (start - focus.start) * scale + '%');
		frame.node.setAttribute('width', width + '%');
		frame.node.lastChild.classList.toggle('hidden', width * pixels < 24);
	}
	byId('reset').classList.toggle('hidden', focus === root);
}

// A name such as operator[] or f(int) is found as it is typed, though it is no useful pattern.
function matcher(text) {
	try {
		const pattern = new RegExp(text);

		return name => name.includes(text) || pattern.test(name);
	} catch {
		return name => name.includes(text);
	}
}

function search() {
	const text = byId('search').value;
	const matches = matcher(text);
	let covered = 0;
	let edge = Infinity;

	// From the right, callers first, so that a match within a match counts once.
	for (const frame of Array.from(frames.values()).reverse()) {
		const isMatch = text !== '' && frame !== root && matches(frame.name);

		frame.node.classList.toggle('match', isMatch);
		if (isMatch && frame.start < edge) {
			covered += frame.end - frame.start;
			edge = frame.start;
		}
	}
	byId('matched').textContent = text && `Matched: ${(100 * covered / root.end).toFixed(2)}%`;
}

function onKey(event) {
	if (event.key === 'Escape') {
		byId('search').value = '';
		search();
		zoom(root);
	} else if (event.key === '/' && event.target !== byId('search')) {
		event.preventDefault();
		byId('search').focus();
	}
}

function keepBarsInView() {
	const below = document.documentElement.height.baseVal.value - scrollY - innerHeight;

	byId('top').setAttribute('transform', `translate(0 ${scrollY})`);
	byId('bottom').setAttribute('transform', `translate(0 ${-Math.max(below, 0)})`);
}

if (root) {
	byId('frames').onmouseover = event => byId('details').textContent = frameAt(event)?.title ?? '';
	byId('frames').onmouseout = () => byId('details').textContent = '';
	byId('frames').onclick = event => zoom(frameAt(event) ?? focused);
	byId('reset').onclick = () => zoom(root);
	byId('search').oninput = search;
	window.onkeydown = onKey;
	window.onscroll = keepBarsInView;
	window.onresize = () => {
		zoom(focused);
		keepBarsInView();
	};
	zoom(root);
	// The top of a tall graph is a few thin spikes.
	scrollTo(0, document.documentElement.height.baseVal.value);
	keepBarsInView();
}
